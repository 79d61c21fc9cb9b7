package io.batonkv.client.internal.session;

import org.jspecify.annotations.Nullable;

/**
 * Where records were last seen, by key hash. A hint: what is READ there must still prove itself.
 */
final class Places {
  private static final int SIZE_BITS = 20;

  private final int capacity;

  /** Pairs of a key's hash and its place and size. Made on first use: small values need none. */
  private long @Nullable [] pairs;

  Places(int capacity) {
    this.capacity = capacity;
  }

  /** Points the call at its key's record, if that is remembered. */
  boolean recall(Call call) {
    int index = indexOf(call.keyHash);
    if (pairs == null || pairs[index] != call.keyHash || pairs[index + 1] == 0) {
      return false;
    }
    call.place = pairs[index + 1] >>> SIZE_BITS;
    call.placeBytes = (int) pairs[index + 1] & ((1 << SIZE_BITS) - 1);
    return true;
  }

  void remember(Call call) {
    if (pairs == null) {
      pairs = new long[2 * capacity];
    }
    int index = indexOf(call.keyHash);
    pairs[index] = call.keyHash;
    pairs[index + 1] = call.place << SIZE_BITS | call.placeBytes;
  }

  void forget(Call call) {
    int index = indexOf(call.keyHash);
    if (pairs != null && pairs[index] == call.keyHash) {
      pairs[index + 1] = 0;
    }
  }

  private int indexOf(long keyHash) {
    return 2 * ((int) keyHash & (capacity - 1));
  }
}
