package io.batonkv.server.store;

import io.batonkv.client.internal.region.Item;
import io.batonkv.server.log.Change;
import org.agrona.collections.Long2ObjectHashMap;
import org.jspecify.annotations.Nullable;

/**
 * The changes that are logged but not committed, by key. Reads never see them. A write must, since
 * it comes after them in the log.
 */
final class Overlay {
  /** The latest for each hash. Those before it, of its key or a colliding one, are linked to it. */
  private final Long2ObjectHashMap<Write> latest = new Long2ObjectHashMap<>();

  @Nullable Change find(Item key, long keyHash) {
    for (Write write = latest.get(keyHash); write != null; write = write.earlier) {
      if (write.change.item().hasKeyOf(key)) {
        return write.change;
      }
    }
    return null;
  }

  @Nullable Change findOldest(Item key, long keyHash) {
    Change oldest = null;
    for (Write write = latest.get(keyHash); write != null; write = write.earlier) {
      oldest = write.change.item().hasKeyOf(key) ? write.change : oldest;
    }
    return oldest;
  }

  void add(Write write) {
    Write earlier = latest.put(write.keyHash, write);
    write.earlier = earlier;
    if (earlier != null) {
      earlier.later = write;
    }
  }

  void remove(Write write) {
    Write earlier = write.earlier;
    Write later = write.later;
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
