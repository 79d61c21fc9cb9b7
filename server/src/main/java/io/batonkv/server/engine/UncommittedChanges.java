package io.batonkv.server.engine;

import io.batonkv.protocol.wire.Item;
import io.batonkv.server.log.KeyChange;
import org.jspecify.annotations.Nullable;

/**
 * The changes that are decided but not applied, by key. Reads never see them. A write must, since
 * it comes after them in the log. The chains run through the writes, so adding needs no memory.
 */
final class UncommittedChanges {
  private static final int CHAINS = 4096;

  /** The latest write of each chain. */
  private final @Nullable PendingWrite[] latest = new PendingWrite[CHAINS];

  @Nullable KeyChange findLatest(Item key, long keyHash) {
    for (PendingWrite write = latest[chainOf(keyHash)]; write != null; write = write.earlier) {
      if (changes(write, key, keyHash)) {
        return write.change;
      }
    }
    return null;
  }

  /** The latest that is not a touch, and so says what the key's value is. */
  @Nullable KeyChange findLatestValue(Item key, long keyHash) {
    for (PendingWrite write = latest[chainOf(keyHash)]; write != null; write = write.earlier) {
      if (changes(write, key, keyHash) && write.change.kind() != KeyChange.Kind.TOUCH) {
        return write.change;
      }
    }
    return null;
  }

  boolean hasAny(long keyHash) {
    PendingWrite write = latest[chainOf(keyHash)];
    while (write != null && write.keyHash != keyHash) {
      write = write.earlier;
    }
    return write != null;
  }

  @Nullable KeyChange findOldest(Item key, long keyHash) {
    KeyChange oldest = null;
    for (PendingWrite write = latest[chainOf(keyHash)]; write != null; write = write.earlier) {
      oldest = changes(write, key, keyHash) ? write.change : oldest;
    }
    return oldest;
  }

  void add(PendingWrite write) {
    int chain = chainOf(write.keyHash);
    PendingWrite earlier = latest[chain];
    write.earlier = earlier;
    write.later = null;
    if (earlier != null) {
      earlier.later = write;
    }
    latest[chain] = write;
  }

  void remove(PendingWrite write) {
    if (write.earlier != null) {
      write.earlier.later = write.later;
    }
    if (write.later != null) {
      write.later.earlier = write.earlier;
    } else {
      latest[chainOf(write.keyHash)] = write.earlier;
    }
  }

  private static boolean changes(PendingWrite write, Item key, long keyHash) {
    return write.keyHash == keyHash && write.change.item().hasKeyOf(key);
  }

  private static int chainOf(long keyHash) {
    return (int) keyHash & (CHAINS - 1);
  }
}
