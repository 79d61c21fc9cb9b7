package io.batonkv.server.control;

import io.batonkv.client.internal.cluster.ClusterMap;
import io.batonkv.client.internal.cluster.Copy;
import io.batonkv.client.internal.cluster.Member;
import io.batonkv.client.internal.cluster.Placement;
import java.util.function.Predicate;

/** Says whether every shard has all its copies in sync, and nothing is moving. */
public final class Health {
  private Health() {}

  /** The first thing that is amiss in the map itself, or an empty string. */
  public static String problemOf(ClusterMap map) {
    int wanted = wantedCopies(map);
    long leaderless = leaderless(map);
    long readOnly = readOnly(map);
    long lacking = underReplicated(map);
    long moving =
        count(map, shard -> shard.copies().size() > wanted || shard.successor() != Member.NONE);
    if (leaderless > 0) {
      return leaderless + " shards wait for a node that is down";
    } else if (readOnly > 0) {
      return readOnly + " shards have fewer copies in sync than --min-in-sync";
    } else if (map.members().stream()
        .anyMatch(m -> m.draining() || m.state() == Member.State.STOPPING)) {
      return "a node is leaving";
    } else if (lacking > 0) {
      return lacking + " shards have fewer than " + wanted + " copies in sync";
    }
    return moving > 0 ? moving + " shards are moving" : "";
  }

  /** Counts shards, as the next two do. */
  public static long leaderless(ClusterMap map) {
    return count(map, shard -> shard.stateOf(shard.primary()) != Copy.State.IN_SYNC);
  }

  public static long readOnly(ClusterMap map) {
    return count(map, shard -> inSync(shard) < map.minInSync());
  }

  public static long underReplicated(ClusterMap map) {
    return count(map, shard -> inSync(shard) < wantedCopies(map));
  }

  private static int wantedCopies(ClusterMap map) {
    return Math.min(map.replicas(), map.members().size());
  }

  private static int inSync(Placement shard) {
    return shard.nodes(Copy.State.IN_SYNC).size();
  }

  private static long count(ClusterMap map, Predicate<Placement> which) {
    return map.shards().stream().filter(which).count();
  }
}
