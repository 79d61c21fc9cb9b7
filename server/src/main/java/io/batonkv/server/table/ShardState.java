package io.batonkv.server.table;

import io.batonkv.protocol.region.ShardLayout;
import org.agrona.collections.LongArrayList;

/** One shard's part of a {@link Table}. */
final class ShardState {
  final ShardLoad load;

  /** The one that clients know. */
  ShardLayout layout;

  /** While the shard is resized, its keys below the {@link #frontier} have moved here. */
  ShardLayout next;

  long frontier;

  /** Of the epoch in which its buckets and records verify. */
  long mask;

  /** Whether the {@link Resizer} has it in hand, or in its queue. */
  boolean resizing;

  /** After the region had no room to resize it, how many changes pass before the next try. */
  long restingChanges;

  /** The position of each key that is locked. */
  final LongArrayList locked = new LongArrayList();

  ShardState(ShardLayout layout, long mask) {
    this.layout = layout;
    this.mask = mask;
    next = layout;
    load = new ShardLoad(layout.shard());
  }

  /** Whether any locked key belongs in the bucket at this place. */
  boolean hasLockAt(long place) {
    for (int i = 0; i < locked.size(); i++) {
      if (layoutAt(locked.getLong(i)).placeOf(locked.getLong(i)) == place) {
        return true;
      }
    }
    return false;
  }

  ShardLayout layoutAt(long position) {
    return position < frontier ? next : layout;
  }

  /** The first position after this one that is in another bucket. */
  long endOfBucket(long position) {
    return position < frontier
        ? Math.min(frontier, next.endOfBucket(position))
        : layout.endOfBucket(position);
  }
}
