package io.batonkv.server.time;

/** The time by which a store's entries expire. Any thread may read it. */
public interface ExpiryClock {
  long nowMs();

  /** See {@link ClusterTime#leadMs}. */
  default long leadMs() {
    return 0;
  }

  /** An entry's expiry as users are told it, which is by the wall clock. Zero stays zero. */
  default long toWallMs(long expiresAtMs) {
    return expiresAtMs == 0 ? 0 : expiresAtMs - leadMs();
  }
}
