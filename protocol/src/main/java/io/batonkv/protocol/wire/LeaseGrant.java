package io.batonkv.protocol.wire;

import java.nio.ByteBuffer;

/**
 * The payload of a lease's reply.
 *
 * <pre>
 *  0             8             16                24        32
 *  | duration ns | map version | cluster time ms | lead ms | changes to the region's layout ...
 * </pre>
 *
 * <p>The region's expiries are in cluster time, which is ahead of the wall clock by the lead.
 */
public final class LeaseGrant {
  public static final int BYTES = 32;

  private LeaseGrant() {}

  public static void put(
      ByteBuffer to, int at, long durationNs, long mapVersion, long clusterTimeMs, long leadMs) {
    to.putLong(at, durationNs).putLong(at + 8, mapVersion).putLong(at + 16, clusterTimeMs);
    to.putLong(at + 24, leadMs);
  }

  public static long durationNs(ByteBuffer buffer, int at) {
    return buffer.getLong(at);
  }

  public static long mapVersion(ByteBuffer buffer, int at) {
    return buffer.getLong(at + 8);
  }

  public static long clusterTimeMs(ByteBuffer buffer, int at) {
    return buffer.getLong(at + 16);
  }

  public static long leadMs(ByteBuffer buffer, int at) {
    return buffer.getLong(at + 24);
  }
}
