package io.batonkv.server.cluster;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.Member;
import io.batonkv.protocol.map.Placement;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;

/** Says whether every shard has all its copies in sync, and nothing is moving. */
public final class ClusterHealth {
  private ClusterHealth() {}

  /** The first thing that is amiss in the map itself, or an empty string. */
  public static String problemOf(ClusterMap map) {
    int wanted = wantedCopies(map);
    String outage = outageOf(map);
    long lacking = underReplicated(map);
    long moving =
        count(
            map,
            shard ->
                shard.holders().size() > wanted
                    || shard.isChanging()
                    || shard.successor() != Member.NONE);

    if (!outage.isEmpty()) {
      return outage;
    } else if (map.members().stream()
        .anyMatch(m -> m.draining() || m.state() == Member.State.STOPPING)) {
      return "a node is leaving";
    } else if (lacking > 0) {
      return lacking + " shards have fewer than " + wanted + " copies in sync";
    }
    return moving > 0 ? moving + " shards are moving" : "";
  }

  /** Why some keys cannot be read or written, or an empty string. */
  public static String outageOf(ClusterMap map) {
    long leaderless = leaderless(map);
    long readOnly = readOnly(map);
    if (leaderless > 0) {
      return leaderless + " shards are not served: they wait for a node that is down";
    }
    return readOnly > 0
        ? readOnly + " shards refuse writes: they have fewer copies in sync than --min-in-sync"
        : "";
  }

  /** How many more nodes may fail, whichever they are, with every key still read and written. */
  public static int failuresTolerated(ClusterMap map) {
    int copies = map.shards().stream().mapToInt(ClusterHealth::spareCopies).min().orElseThrow();
    return Math.max(0, Math.min(spareVoters(map), copies));
  }

  /** Why one more failure would stop the cluster, or an empty string. */
  public static String riskOf(ClusterMap map) {
    if (map.members().size() == 1) {
      return "one failure stops it: it has one node, and so one copy of the data";
    }
    List<String> causes = new ArrayList<>();
    long bare = count(map, shard -> spareCopies(shard) < 1);
    if (bare > 0) {
      causes.add(bare + " shards have no copy to spare");
    }
    if (spareVoters(map) < 1) {
      causes.add(
          VoterPlanner.of(map).size() == 1 ? "it has only one voter" : "it has no voter to spare");
    }
    String cure = map.members().size() < 3 ? "; add a third node" : "";
    return causes.isEmpty() ? "" : "one failure stops it: " + String.join(", and ", causes) + cure;
  }

  public static boolean isOnlyVoter(ClusterMap map, long node) {
    return VoterPlanner.of(map).equals(Set.of(node));
  }

  /** Counts the shards that no copy in sync leads. */
  public static long leaderless(ClusterMap map) {
    return count(map, shard -> !shard.isServed());
  }

  public static long readOnly(ClusterMap map) {
    return count(map, Placement::hasTooFewCopies);
  }

  public static long underReplicated(ClusterMap map) {
    return count(map, shard -> shard.votesInSync() < wantedCopies(map));
  }

  private static int spareCopies(Placement shard) {
    return shard.votesInSync() - Math.max(shard.minInSync(), shard.voting().promotionQuorum());
  }

  private static int spareVoters(ClusterMap map) {
    long living = map.members().stream().filter(m -> m.voter() && m.isAlive()).count();
    return (int) living - (VoterPlanner.of(map).size() / 2 + 1);
  }

  private static int wantedCopies(ClusterMap map) {
    return Math.min(map.replicas(), map.members().size());
  }

  private static long count(ClusterMap map, Predicate<Placement> which) {
    return map.shards().stream().filter(which).count();
  }
}
