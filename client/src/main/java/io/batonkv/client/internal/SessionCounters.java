package io.batonkv.client.internal;

/** What a session has done so far. To be read on its loop. */
public final class SessionCounters {
  long gets;
  long oneSidedGets;
  long reads;
  long readBytes;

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

  /** The bytes that READs have asked for. */
  public long readBytes() {
    return readBytes;
  }
}
