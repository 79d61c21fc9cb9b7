package io.batonkv.server.cluster;

import java.net.ProtocolException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;

/**
 * What one member tells another of itself and of the rest. A call and its reply each carry one.
 *
 * <pre>
 *  0      8           9       17           25             27
 *  | from | condition | stamp | your stamp | broken links | (member, silence ns) ... |
 * </pre>
 *
 * @param stamp the sender's: see {@link Stamps}
 * @param yourStamp the highest that the sender has ever had from the receiver
 * @param brokenLinks how many living members it cannot call, or be called by
 * @param silencesNs by member, for how long its calls have had no answer. Those that answer are
 *     left out.
 */
record PeerReport(
    long from,
    Condition condition,
    long stamp,
    long yourStamp,
    int brokenLinks,
    Map<Long, Long> silencesNs) {
  /** In the order of their codes. */
  enum Condition {
    /** It has just started, and has yet to learn whether its directory is an older copy. */
    UNCHECKED,
    WELL,
    /** A worker or its disk gets nothing done: see {@link Vitals}. */
    STALLED
  }

  private static final int FIXED_BYTES = 27;

  long silenceNs(long node) {
    return silencesNs.getOrDefault(node, 0L);
  }

  /** It begins with its topic, even as a reply. */
  @SuppressWarnings("EnumOrdinal") // The order is the code.
  byte[] encode() {
    ByteBuffer out = ControlTopic.REPORT.begin(FIXED_BYTES + 2 * Long.BYTES * silencesNs.size());
    out.putLong(from).put((byte) condition.ordinal()).putLong(stamp).putLong(yourStamp);
    out.putShort((short) brokenLinks);
    silencesNs.forEach((node, ns) -> out.putLong(node).putLong(ns));
    return ControlTopic.finish(out);
  }

  /** Reads what follows the topic. */
  @SuppressWarnings("EnumOrdinal")
  static PeerReport decode(ByteBuffer in) throws ProtocolException {
    try {
      long from = in.getLong();
      Condition condition = Condition.values()[in.get()];
      long stamp = in.getLong();
      long yourStamp = in.getLong();
      int brokenLinks = Short.toUnsignedInt(in.getShort());
      Map<Long, Long> silencesNs = new HashMap<>();
      while (in.hasRemaining()) {
        silencesNs.put(in.getLong(), in.getLong());
      }
      return new PeerReport(from, condition, stamp, yourStamp, brokenLinks, silencesNs);
    } catch (BufferUnderflowException | IndexOutOfBoundsException e) {
      throw new ProtocolException("a malformed report from a peer");
    }
  }
}
