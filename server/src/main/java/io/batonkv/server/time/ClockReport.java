package io.batonkv.server.time;

import java.nio.ByteBuffer;

/**
 * What a node's heartbeat says of its clock.
 *
 * @param wallMs what its own wall clock reads
 * @param timeMs what its {@link ClusterClock} reads, or zero if that is not set
 * @param agrees that clock agreed with the cluster's when they were last compared
 * @param latest the last time that a leader gave it, in this start or an earlier one
 */
public record ClockReport(long wallMs, long timeMs, boolean agrees, ClusterTime latest) {
  public static ClockReport get(ByteBuffer in) {
    return new ClockReport(in.getLong(), in.getLong(), in.get() != 0, ClusterTime.get(in));
  }

  public void put(ByteBuffer out) {
    latest.put(out.putLong(wallMs).putLong(timeMs).put((byte) (agrees ? 1 : 0)));
  }
}
