package io.batonkv.protocol.wire;

import java.net.ProtocolException;
import java.nio.ByteBuffer;

/**
 * What a node answers a client that reports its demand.
 *
 * <pre>
 *  0       1                2          4
 *  | rails | rail to be on  | up, mask | stripe bytes |
 * </pre>
 */
public final class RailAdvice {
  public static final int BYTES = 8;

  private RailAdvice() {}

  /**
   * The argument of {@link Operation#RAILS}.
   *
   * @param demand the work that the link has in hand, where a small operation is 1
   * @param acceptable a mask of the rails to which the client would move
   */
  public static long report(int demand, int acceptable) {
    return (long) acceptable << 32 | demand;
  }

  public static int demandOf(long report) {
    return (int) report & Integer.MAX_VALUE;
  }

  public static int acceptableOf(long report) {
    return (int) (report >>> 32);
  }

  public static void put(ByteBuffer to, int at, int rails, int rail, int up, int stripeBytes) {
    to.put(at, (byte) rails).put(at + 1, (byte) rail);
    to.putShort(at + 2, (short) up).putInt(at + 4, stripeBytes);
  }

  /** Comes before the accessors. */
  public static void check(ByteBuffer in, int at, int length) throws ProtocolException {
    if (length != BYTES
        || rails(in, at) > Limits.MAX_RAILS
        || rail(in, at) >= rails(in, at)
        || stripeBytes(in, at) < Stripe.UNIT_BYTES) {
      throw new ProtocolException("malformed advice on rails");
    }
  }

  public static int rails(ByteBuffer in, int at) {
    return Byte.toUnsignedInt(in.get(at));
  }

  public static int rail(ByteBuffer in, int at) {
    return Byte.toUnsignedInt(in.get(at + 1));
  }

  public static int up(ByteBuffer in, int at) {
    return Short.toUnsignedInt(in.getShort(at + 2));
  }

  public static int stripeBytes(ByteBuffer in, int at) {
    return in.getInt(at + 4);
  }
}
