package io.batonkv.client.internal;

import io.batonkv.protocol.region.RegionLayout;
import org.jspecify.annotations.Nullable;

/**
 * Where records were last seen, by key hash, for all of a session's links. A hint: what is READ
 * there must still prove itself.
 */
final class RecordPlaceCache {
  /** For a mapped region, where a load from the bucket costs no more than one from here. */
  static final RecordPlaceCache NONE = new RecordPlaceCache(0);

  private static final int SIZE_BITS = 20;

  private final int capacity;

  /** Pairs of a tag and a place and size. Made on first use: small values need none. */
  private long @Nullable [] pairs;

  RecordPlaceCache(int capacity) {
    this.capacity = capacity;
  }

  /** Points the call at its key's record, if that is remembered. */
  boolean recall(Call call, RegionLayout layout) {
    int index = indexOf(call.keyHash);
    if (pairs == null || pairs[index] != tagOf(call, layout) || pairs[index + 1] == 0) {
      return false;
    }
    call.place = pairs[index + 1] >>> SIZE_BITS;
    call.placeBytes = (int) pairs[index + 1] & ((1 << SIZE_BITS) - 1);
    return true;
  }

  void remember(Call call, RegionLayout layout) {
    if (capacity == 0) {
      return;
    }
    if (pairs == null) {
      pairs = new long[2 * capacity];
    }
    int index = indexOf(call.keyHash);
    pairs[index] = tagOf(call, layout);
    pairs[index + 1] = call.place << SIZE_BITS | call.placeBytes;
  }

  void forget(Call call, RegionLayout layout) {
    int index = indexOf(call.keyHash);
    if (pairs != null && pairs[index] == tagOf(call, layout)) {
      pairs[index + 1] = 0;
    }
  }

  /** Names the region too, since a place in one may lie outside another, which ends the link. */
  private static long tagOf(Call call, RegionLayout layout) {
    return call.keyHash ^ layout.nonce();
  }

  private int indexOf(long keyHash) {
    return 2 * ((int) keyHash & (capacity - 1));
  }
}
