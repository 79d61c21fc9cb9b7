package io.batonkv.server.engine;

import io.batonkv.protocol.region.Item;
import io.batonkv.server.log.Change;
import org.agrona.collections.Long2ObjectHashMap;
import org.jspecify.annotations.Nullable;

/**
 * The changes that are logged but not committed, by key. Reads never see them. A write must, since
 * it comes after them in the log.
 */
final class UncommittedChanges {
  /** The latest for each hash. Those before it, of its key or a colliding one, are linked to it. */
  private final Long2ObjectHashMap<PendingWrite> latest = new Long2ObjectHashMap<>();

  @Nullable Change find(Item key, long keyHash) {
    for (PendingWrite write = latest.get(keyHash); write != null; write = write.earlier) {
      if (write.change.item().hasKeyOf(key)) {
        return write.change;
      }
    }
    return null;
  }

  @Nullable Change findOldest(Item key, long keyHash) {
    Change oldest = null;
    for (PendingWrite write = latest.get(keyHash); write != null; write = write.earlier) {
      oldest = write.change.item().hasKeyOf(key) ? write.change : oldest;
    }
    return oldest;
  }

  void add(PendingWrite write) {
    PendingWrite earlier = latest.put(write.keyHash, write);
    write.earlier = earlier;
    if (earlier != null) {
      earlier.later = write;
    }
  }

  void remove(PendingWrite write) {
    PendingWrite earlier = write.earlier;
    PendingWrite later = write.later;
    if (earlier != null) {
      earlier.later = later;
    }
    if (later != null) {
      later.earlier = earlier;
    } else if (earlier != null) {
      latest.put(write.keyHash, earlier);
    } else {
      latest.remove(write.keyHash);
    }
    write.earlier = null;
    write.later = null;
  }
}
