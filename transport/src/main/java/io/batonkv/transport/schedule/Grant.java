package io.batonkv.transport.schedule;

import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.time.Duration;

/**
 * What a receiver tells a sender. Reused.
 *
 * <pre>
 *  0       4      6              8
 *  | round | mode | ops per mark | then, by mode:
 *
 *              8
 *  DATAGRAMS:  | hold ns |
 *
 *              8        12     16         20        28            36                 44
 *  TURNS:      | window | turn | turn ops | turn ns | max wait ns | pass interval ns |
 * </pre>
 */
final class Grant {
  /** No time in a message is longer, so that sums of them cannot overflow. */
  static final long MAX_NS = Duration.ofDays(1).toNanos();

  private static final Mode[] MODES = Mode.values();

  /** Counts the changes of this link's mode, each of which ends its knock and its turn. */
  int round;

  Mode mode = Mode.STANDING;

  /** The link reports after so many operations. */
  int opsPerMark;

  /** How long a call may be held, so that others can join its datagram. */
  int holdNs;

  int window;

  /** Counts the turns granted to this link. A higher number is a new turn. */
  int turn;

  int turnOps;
  long turnNs;
  long maxWaitNs;

  /** This link earns one free pass in this time, which is its share of the NIC's budget. */
  long passIntervalNs;

  static int bytes(Mode mode) {
    return switch (mode) {
      case STANDING -> 8;
      case DATAGRAMS -> 12;
      case TURNS -> 44;
    };
  }

  @SuppressWarnings("EnumOrdinal") // Peers of another version are refused.
  void write(ByteBuffer out) {
    out.putInt(round).putShort((short) mode.ordinal()).putShort((short) opsPerMark);
    if (mode == Mode.DATAGRAMS) {
      out.putInt(holdNs);
    } else if (mode == Mode.TURNS) {
      out.putInt(window).putInt(turn).putInt(turnOps);
      out.putLong(turnNs).putLong(maxWaitNs).putLong(passIntervalNs);
    }
  }

  /** Returns false, and stays as it was, for a grant that a later one has overtaken. */
  boolean read(ByteBuffer in, int at, int length) throws ProtocolException {
    int code = length < bytes(Mode.STANDING) ? -1 : in.getShort(at + 4);
    if (code < 0
        || code >= MODES.length
        || length != bytes(MODES[code])
        || in.getShort(at + 6) <= 0) {
      throw new ProtocolException("a malformed grant of " + length + " bytes");
    }
    int newRound = in.getInt(at);
    boolean turns = MODES[code] == Mode.TURNS;
    if (newRound - round < 0 || (turns && in.getInt(at + 12) - turn < 0)) {
      return false;
    }
    round = newRound;
    mode = MODES[code];
    opsPerMark = in.getShort(at + 6);
    window = turns ? in.getInt(at + 8) : Scheduler.OPEN;
    if (mode == Mode.DATAGRAMS) {
      holdNs = Math.max(0, in.getInt(at + 8));
    } else if (turns) {
      turn = in.getInt(at + 12);
      turnOps = in.getInt(at + 16);
      turnNs = time(in, at + 20);
      maxWaitNs = time(in, at + 28);
      passIntervalNs = time(in, at + 36);
    }
    return true;
  }

  static long time(ByteBuffer in, int at) {
    return Math.max(0, Math.min(MAX_NS, in.getLong(at)));
  }
}
