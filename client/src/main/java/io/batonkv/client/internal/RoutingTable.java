package io.batonkv.client.internal;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.Member;
import io.batonkv.protocol.map.Placement;
import io.batonkv.protocol.wire.Shards;
import java.util.Arrays;
import java.util.List;

/** What a client keeps of one map, in the form that a call looks up. Immutable. */
final class RoutingTable {
  static final int NO_MEMBER = -1;

  /** For want of a map: whichever seed answers has every shard, in the first epoch. */
  static final RoutingTable ALONE = new RoutingTable();

  final long cluster;
  final long version;
  final List<Member> members;
  private final int[] primaries = new int[Shards.COUNT];
  private final long[] epochs = new long[Shards.COUNT];

  RoutingTable(ClusterMap map) {
    cluster = map.id();
    version = map.version();
    members = map.members();
    for (int shard = 0; shard < Shards.COUNT; shard++) {
      Placement placement = map.shards().get(shard);
      primaries[shard] = indexOf(placement.primary());
      epochs[shard] = placement.epoch();
    }
  }

  private RoutingTable() {
    cluster = 0;
    version = ClusterMap.FIRST_VERSION;
    members = List.of();
    Arrays.fill(primaries, NO_MEMBER);
    Arrays.fill(epochs, ClusterMap.FIRST_VERSION);
  }

  boolean hasMap() {
    return cluster != 0;
  }

  /** A place among the members, or {@link #NO_MEMBER}. */
  int primaryOf(int shard) {
    return primaries[shard];
  }

  long epochOf(int shard) {
    return epochs[shard];
  }

  int indexOf(long node) {
    for (int index = 0; index < members.size(); index++) {
      if (members.get(index).id() == node) {
        return index;
      }
    }
    return NO_MEMBER;
  }
}
