package io.batonkv.server.cluster;

import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.Member;
import io.batonkv.protocol.map.Placement;
import io.batonkv.protocol.map.ShardCopy;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.server.replication.ShardReport;
import io.batonkv.server.time.ClockReport;
import io.batonkv.server.time.ClusterTime;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/** Plans one map after another, for primaries that do at once whatever a map asks of them. */
final class Rehearsal {
  static final ClockReport CLOCK = new ClockReport(1, 0, true, ClusterTime.UNKNOWN);

  /** Peers that have seen nothing amiss. */
  static final FailureDetector.Witnesses NO_COMPLAINTS =
      new FailureDetector.Witnesses() {
        @Override
        public boolean isRefusing(long node) {
          return false;
        }

        @Override
        public boolean isStalled(long node) {
          return false;
        }

        @Override
        public long silenceNs(long node) {
          return 0;
        }
      };

  private static final int MAX_MAPS = 300;

  private final Set<Long> lost = new HashSet<>();
  private Consumer<ClusterMap> check = any -> {};
  private ClusterMap map;
  private long lastId = 1;
  private int copiesMade;

  Rehearsal(int replicas) {
    this(replicas, "");
  }

  /** The zone is the founder's. */
  Rehearsal(int replicas, String zone) {
    map = ClusterMap.ofOne(1, member(1, zone).withVote(true), replicas, ClusterMap.MAJORITY);
  }

  /** The check sees every map from now on. */
  void watch(Consumer<ClusterMap> check) {
    this.check = check;
  }

  ClusterMap map() {
    return map;
  }

  // Each of these runs until the map is at rest, and returns how many copies were made.

  int add(int nodes) {
    return settleAfter(
        next -> IntStream.range(0, nodes).forEach(i -> ShardRoles.admit(next, member(++lastId))));
  }

  int addIn(String zone) {
    return settleAfter(next -> ShardRoles.admit(next, member(++lastId, zone)));
  }

  int returnIn(long node, String zone) {
    lost.remove(node);
    return settleAfter(next -> ShardRoles.admit(next, member(node, zone)));
  }

  int setReplicas(int replicas) {
    map = Planner.withReplicas(map, replicas);
    return settleAfter(next -> {});
  }

  int remove(long node) {
    return settleAfter(next -> next.put(next.member(node).drained()));
  }

  int markDown(long node) {
    return settleAfter(next -> ShardRoles.markDown(next, node));
  }

  int giveUpOn(long node) {
    return settleAfter(next -> lost.add(node));
  }

  private int settleAfter(Consumer<MapBuilder> event) {
    copiesMade = 0;
    plan(event);
    for (int maps = 0; plan(next -> {}); maps++) {
      assertTrue(maps < MAX_MAPS, "the map never comes to rest");
    }
    return copiesMade;
  }

  private boolean plan(Consumer<MapBuilder> event) {
    MapBuilder next = new MapBuilder(map);
    for (int shard = 0; shard < Shards.COUNT; shard++) {
      Placement placement = map.shards().get(shard);
      List<Long> joined =
          placement.nodes(ShardCopy.State.JOINING).stream()
              .filter(node -> map.member(node).isAlive())
              .toList();
      long handTo =
          placement.voting().has(placement.successor()) ? placement.successor() : Member.NONE;
      if (!joined.isEmpty() || placement.isChanging() || handTo != Member.NONE) {
        copiesMade += joined.size();
        ShardRoles.applyReport(
            next,
            placement.primary(),
            new ShardReport(
                shard, placement.revision(), joined, List.of(), placement.isChanging(), handTo));
      }
    }
    event.accept(next);
    ShardRoles.settle(next);
    ShardRoles.raiseMinInSync(next);
    new Balancer(next, lost).plan();
    new QuorumPlanner(next).plan();
    Set<Long> voters = VoterPlanner.of(map);
    VoterPlanner.plan(next, lost, voters, Collections.min(voters));
    long before = map.version();
    map = next.build();
    check.accept(map);
    return map.version() > before;
  }

  static Member member(long id) {
    return member(id, "");
  }

  private static Member member(long id, String zone) {
    return new Member(
        id, "node" + id + ":1", zone, 1, 1, id, 0, Member.State.UP, false, false, false);
  }
}
