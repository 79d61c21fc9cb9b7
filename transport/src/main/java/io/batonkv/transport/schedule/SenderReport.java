package io.batonkv.transport.schedule;

import java.net.ProtocolException;
import java.nio.ByteBuffer;

/**
 * What a sender tells a receiver: a knock, the return of a turn, and what it has seen. Reused.
 *
 * <pre>
 *  0       4         8               12         16      20      24          28           36                44
 *  | round | backlog | finished turn | turn ops | marks | flags | in flight | latency ns | best latency ns |
 * </pre>
 */
final class SenderReport {
  static final int BYTES = 44;

  /** It travels in a datagram, and its latency is a datagram's. */
  static final int BY_DATAGRAM = 1;

  /** Its latency is a request's, which may have waited for a disk and not for the NIC. */
  static final int TIMED_REQUEST = 2;

  /** The link has another call ready as soon as one ends, so it would fill a turn. */
  static final int EAGER = 4;

  /** The link's datagrams have gone unanswered. */
  static final int DATAGRAMS_LOST = 8;

  /** Of the latest {@link Grant} that the sender had. */
  int round;

  /** Operations that wait for a turn. Any at all make this a knock. */
  int backlog;

  int finishedTurn;

  /** What it posted in that turn. */
  int turnOps;

  /** A running count. A sender makes a mark, and reports, every {@link Grant#opsPerMark} posts. */
  int marks;

  int flags;

  /**
   * Operations that were in flight when the latency was sampled; zero if there is no new sample.
   */
  int inFlight;

  long latencyNs;
  long bestLatencyNs;

  boolean has(int flag) {
    return (flags & flag) != 0;
  }

  boolean hasLatency() {
    return inFlight > 0 && latencyNs > 0 && bestLatencyNs > 0;
  }

  void write(ByteBuffer out) {
    out.putInt(round).putInt(backlog).putInt(finishedTurn).putInt(turnOps).putInt(marks);
    out.putInt(flags).putInt(inFlight).putLong(latencyNs).putLong(bestLatencyNs);
  }

  void read(ByteBuffer in, int at, int length) throws ProtocolException {
    if (length != BYTES) {
      throw new ProtocolException("a report of " + length + " bytes");
    }
    round = in.getInt(at);
    backlog = in.getInt(at + 4);
    finishedTurn = in.getInt(at + 8);
    turnOps = in.getInt(at + 12);
    marks = in.getInt(at + 16);
    flags = in.getInt(at + 20);
    inFlight = in.getInt(at + 24);
    latencyNs = Grant.time(in, at + 28);
    bestLatencyNs = Grant.time(in, at + 36);
  }
}
