package io.batonkv.client.internal;

/** What a session has done so far. To be read on its loop. */
public final class SessionCounters {
  long gets;
  long oneSidedGets;
  long reads;
  long readBytes;
  long datagramCalls;

  /** GETs that were answered. */
  public long gets() {
    return gets;
  }

  /** Those of them that were answered from the region, with no RPC. */
  public long oneSidedGets() {
    return oneSidedGets;
  }

  /** Calls of any kind whose answer came by datagram. */
  public long datagramCalls() {
    return datagramCalls;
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
