package io.batonkv.protocol.wire;

import java.nio.ByteBuffer;

/**
 * The payload of a lease's reply.
 *
 * <pre>
 *  0             8             16                24
 *  | duration ns | map version | node's clock ms | changes to the region's layout ...
 * </pre>
 */
public final class LeaseGrant {
  public static final int BYTES = 24;

  private LeaseGrant() {}

  public static void put(
      ByteBuffer to, int at, long durationNs, long mapVersion, long nodeClockMs) {
    to.putLong(at, durationNs).putLong(at + 8, mapVersion).putLong(at + 16, nodeClockMs);
  }

  public static long durationNs(ByteBuffer buffer, int at) {
    return buffer.getLong(at);
  }

  public static long mapVersion(ByteBuffer buffer, int at) {
    return buffer.getLong(at + 8);
  }

  public static long nodeClockMs(ByteBuffer buffer, int at) {
    return buffer.getLong(at + 16);
  }
}
