package io.batonkv.server.cluster;

import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.time.Duration;

/**
 * An operator's request for a view inside one node, which answers with a JSON object.
 *
 * <pre>
 *  | topic (1) | subject (1) | interval ms (4) | limit (4) |
 * </pre>
 *
 * @param interval how long the node is to measure; zero for all that it has counted so far
 * @param limit the most clients or slow requests
 */
public record ViewRequest(Subject subject, Duration interval, int limit) {
  public static final Duration MAX_INTERVAL = Duration.ofMinutes(1);

  /** So many clients fit in one frame. */
  public static final int MAX_LIMIT = 32_768;

  private static final int BYTES = 9;

  /** In the order of their codes. */
  public enum Subject {
    STATS,
    CLIENTS,
    SLOW_LOG
  }

  @SuppressWarnings({
    "EnumOrdinal",
    "ByteBufferBackingArray"
  }) // The order is the code, and the array is the buffer's own.
  public byte[] encode() {
    ByteBuffer out = ControlTopic.VIEW.begin(BYTES).put((byte) subject.ordinal());
    return out.putInt((int) interval.toMillis()).putInt(limit).array();
  }

  /** Takes what follows the topic. */
  @SuppressWarnings("EnumOrdinal")
  static ViewRequest decode(ByteBuffer in) throws ProtocolException {
    if (in.remaining() == BYTES) {
      int subject = Byte.toUnsignedInt(in.get());
      long intervalMs = Integer.toUnsignedLong(in.getInt());
      int limit = in.getInt();
      if (subject < Subject.values().length
          && intervalMs <= MAX_INTERVAL.toMillis()
          && limit >= 0
          && limit <= MAX_LIMIT) {
        return new ViewRequest(Subject.values()[subject], Duration.ofMillis(intervalMs), limit);
      }
    }
    throw new ProtocolException("a malformed VIEW request");
  }
}
