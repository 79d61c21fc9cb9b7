package io.batonkv.protocol.wire;

import java.net.ProtocolException;
import java.nio.ByteBuffer;

/**
 * One reply in a buffer. The {@link Operation} says what the number and the payload are.
 *
 * <pre>
 *  0        1        9
 *  | status | number | payload ...
 * </pre>
 */
public final class Reply {
  public static final int HEADER_BYTES = 9;

  /** An expiry is milliseconds since 1970 on the node's clock, or 0 for none. */
  public static final int EXPIRY_BYTES = 8;

  /** The payload of {@link Status#STRIPED}. */
  public static final int STRIPED_BYTES = Integer.BYTES + EXPIRY_BYTES;

  private Reply() {}

  /** Writes a header, and returns the offset at which the payload goes. */
  public static int putHeader(ByteBuffer to, int at, Status status, long number) {
    to.put(at, status.code()).putLong(at + 1, number);
    return at + HEADER_BYTES;
  }

  /** Checks that there is a header, so it comes before {@link #number}. */
  public static Status status(ByteBuffer buffer, int offset, int length) throws ProtocolException {
    if (length < HEADER_BYTES) {
      throw new ProtocolException("a reply of " + length + " bytes, shorter than its header");
    }
    return Status.of(buffer.get(offset));
  }

  public static long number(ByteBuffer buffer, int offset) {
    return buffer.getLong(offset + 1);
  }
}
