package io.batonkv.client.internal;

/** What a session has done so far. To be read on its loop. */
public final class SessionCounters {
  long gets;
  long oneSidedGets;
  long reads;

  /** GETs that were answered. */
  public long gets() {
    return gets;
  }

  /** Those of them that were answered from the region, with no RPC. */
  public long oneSidedGets() {
    return oneSidedGets;
  }

  /** READs that completed, whether or not they verified. */
  public long reads() {
    return reads;
  }
}
