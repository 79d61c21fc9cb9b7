package io.batonkv.client.internal;

import io.batonkv.protocol.wire.Shards;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;

/**
 * Which shards one worker serves together, as the pages of ranges last said. With it a range asks
 * all workers at once. Each shard is always in one group, so a stale grouping costs only a round
 * trip. Thread-safe.
 */
final class ShardGroups {
  /** Neither the list nor its sets ever change. Of two threads' updates, one may be lost. */
  private volatile List<BitSet> groups;

  ShardGroups() {
    BitSet all = new BitSet();
    all.set(0, Shards.COUNT);
    groups = List.of(all);
  }

  List<BitSet> all() {
    return groups;
  }

  /** The caller must not change the set afterwards. */
  void learn(BitSet served) {
    List<BitSet> known = groups;
    if (known.contains(served)) {
      return;
    }
    List<BitSet> next = new ArrayList<>(List.of(served));
    for (BitSet group : known) {
      BitSet rest = copy(group);
      rest.andNot(served);
      if (!rest.isEmpty()) {
        next.add(rest);
      }
    }
    groups = next;
  }

  /** Not {@link BitSet#clone}, which trims the original, and so is not safe for a shared set. */
  static BitSet copy(BitSet shards) {
    BitSet copy = new BitSet(Shards.COUNT);
    copy.or(shards);
    return copy;
  }
}
