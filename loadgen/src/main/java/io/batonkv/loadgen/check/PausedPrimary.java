package io.batonkv.loadgen.check;

import static java.util.Comparator.comparingLong;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.Member;
import io.batonkv.protocol.map.Placement;
import io.batonkv.server.ops.ClusterStatus;
import java.io.IOException;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;

/**
 * Proves that a paused node's memory went on answering. A GET counts if it began after every thread
 * of the node had stopped, and a map that was fetched after its end still has that node as the
 * key's primary, in the same epoch. No code could have answered it, so a READ did.
 */
final class PausedPrimary {
  private final CheckCluster cluster;
  private final CheckLoad load;
  private final CheckLog checkLog;
  private final ClusterMap before;
  private final NodeProcess node;

  /**
   * Chooses the primary of the most keys in use.
   *
   * @param sparesLeader if another will do. With the leader paused, the next map that can be
   *     fetched may already have new primaries, and then proves nothing.
   */
  PausedPrimary(CheckCluster cluster, CheckLoad load, CheckLog checkLog, boolean sparesLeader)
      throws CheckFailure, IOException, InterruptedException {
    this.cluster = cluster;
    this.load = load;
    this.checkLog = checkLog;
    ClusterStatus report = cluster.awaitHealthy();
    before = report.map();
    long spared = sparesLeader ? report.leader() : Member.NONE;
    node =
        cluster.members().stream()
            .filter(member -> CheckCluster.idOf(member, before) != spared && keysOf(member) > 0)
            .max(comparingLong(this::keysOf))
            .or(() -> cluster.members().stream().max(comparingLong(this::keysOf)))
            .orElseThrow();
  }

  NodeProcess node() {
    return node;
  }

  /** Call once the node has been told to pause. Counts for as long as a read lease can last. */
  long countReads(CheckSettings settings) throws CheckFailure, IOException, InterruptedException {
    checkLog.await(node::isPaused, () -> node + " has not paused.");
    long pausedNs = checkLog.nowNs();
    Queue<CheckKey> read = new ConcurrentLinkedQueue<>();
    load.observe(
        (key, op) -> {
          if (op.request().equals(ObservedRequest.GET)
              && op.isAnswered()
              && op.startNs() > pausedNs) {
            read.add(key);
          }
        });
    List<NodeProcess> others = cluster.members().stream().filter(n -> !n.equals(node)).toList();
    long proven = 0;
    while (checkLog.nowNs() - pausedNs < settings.lease().toNanos()) {
      checkLog.sleep(settings.leases(0.25));
      List<CheckKey> ended = List.copyOf(read);
      ClusterStatus after = cluster.status(others);
      if (after != null) {
        proven = Math.max(proven, ended.stream().filter(key -> kept(key, after.map())).count());
      }
    }
    load.observe((key, op) -> {});
    return proven;
  }

  private long keysOf(NodeProcess member) {
    long id = CheckCluster.idOf(member, before);
    return load.keys().stream().filter(key -> placement(key, before).primary() == id).count();
  }

  private boolean kept(CheckKey key, ClusterMap after) {
    Placement now = placement(key, after);
    return now.primary() == CheckCluster.idOf(node, before)
        && now.epoch() == placement(key, before).epoch();
  }

  private static Placement placement(CheckKey key, ClusterMap map) {
    return map.shards().get(key.shard());
  }
}
