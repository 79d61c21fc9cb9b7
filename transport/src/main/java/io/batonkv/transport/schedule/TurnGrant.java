package io.batonkv.transport.schedule;

import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.time.Duration;

/**
 * What a receiver tells a sender. Reused.
 *
 * <pre>
 *  0       4        8      12         16        24            32                 40
 *  | round | window | turn | turn ops | turn ns | max wait ns | pass interval ns |
 * </pre>
 */
final class TurnGrant {
  static final int BYTES = 40;

  /** No time in a message is longer, so that sums of them cannot overflow. */
  static final long MAX_NS = Duration.ofDays(1).toNanos();

  /**
   * Changes each time that the receiver opens or closes its window, and forgets who was waiting.
   */
  int round;

  /** {@link Scheduler#OPEN} gives every link a standing turn. */
  int window;

  /** Counts the turns granted to this link. A new number is a grant. */
  int turn;

  int turnOps;
  long turnNs;
  long maxWaitNs;

  /** This link earns one free pass in this time, which is its share of the NIC's budget. */
  long passIntervalNs;

  void write(ByteBuffer out) {
    out.putInt(round).putInt(window).putInt(turn).putInt(turnOps);
    out.putLong(turnNs).putLong(maxWaitNs).putLong(passIntervalNs);
  }

  void read(ByteBuffer in, int at, int length) throws ProtocolException {
    if (length != BYTES) {
      throw new ProtocolException("a grant of " + length + " bytes");
    }
    round = in.getInt(at);
    window = in.getInt(at + 4);
    turn = in.getInt(at + 8);
    turnOps = in.getInt(at + 12);
    turnNs = time(in, at + 16);
    maxWaitNs = time(in, at + 24);
    passIntervalNs = time(in, at + 32);
  }

  static long time(ByteBuffer in, int at) {
    return Math.max(0, Math.min(MAX_NS, in.getLong(at)));
  }
}
