package io.batonkv.transport.schedule;

import java.net.ProtocolException;
import java.nio.ByteBuffer;

/**
 * What a sender tells a receiver: a knock, the return of a turn, and what it has seen. Reused.
 *
 * <pre>
 *  0         4               8          12      16          20           28                36
 *  | backlog | finished turn | turn ops | marks | in flight | latency ns | best latency ns |
 * </pre>
 */
final class SenderReport {
  static final int BYTES = 36;

  /** A sender makes a mark, and reports, after this many posts outside turns. */
  static final int OPS_PER_MARK = 128;

  /** Operations that wait for a turn. Any at all make this a knock. */
  int backlog;

  int finishedTurn;

  /** What it posted in that turn. */
  int turnOps;

  /** A running count. */
  int marks;

  /**
   * Operations that were in flight when the latency was sampled; zero if there is no new sample.
   */
  int inFlight;

  long latencyNs;
  long bestLatencyNs;

  void write(ByteBuffer out) {
    out.putInt(backlog).putInt(finishedTurn).putInt(turnOps).putInt(marks).putInt(inFlight);
    out.putLong(latencyNs).putLong(bestLatencyNs);
  }

  void read(ByteBuffer in, int at, int length) throws ProtocolException {
    if (length != BYTES) {
      throw new ProtocolException("a report of " + length + " bytes");
    }
    backlog = in.getInt(at);
    finishedTurn = in.getInt(at + 4);
    turnOps = in.getInt(at + 8);
    marks = in.getInt(at + 12);
    inFlight = in.getInt(at + 16);
    latencyNs = TurnGrant.time(in, at + 20);
    bestLatencyNs = TurnGrant.time(in, at + 28);
  }
}
