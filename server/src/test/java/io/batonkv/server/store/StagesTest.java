package io.batonkv.server.store;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.batonkv.client.internal.wire.Limits;
import io.batonkv.client.internal.wire.Operation;
import io.batonkv.client.internal.wire.Request;
import io.batonkv.client.internal.wire.Stripe;
import io.batonkv.transport.loop.Loop;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;

class StagesTest {
  private static final int BYTES = 2 * Stripe.UNIT_BYTES + 5;
  private static final long ID = 7;

  private long nowNs;
  private final Loop loop = new Loop(() -> nowNs);
  private final Stages stages = new Stages(loop);
  private final byte[] value = new byte[BYTES];

  StagesTest() {
    new SplittableRandom(1).nextBytes(value);
  }

  @Test
  void stripesMayComeInAnyOrderAndServeOnce() throws ProtocolException {
    stage(1, 2, BYTES);
    stage(0, 1, BYTES);
    assertNull(finish(2), "another key");
    assertEquals(ByteBuffer.wrap(value), finish(1));
    assertNull(finish(1));
  }

  @Test
  void aStripeThatComesTwiceDoesNotStandInForAnother() throws ProtocolException {
    stage(0, 1, BYTES);
    stage(0, 1, BYTES);
    stage(2, 1, BYTES);
    stage(1, 1, BYTES - 1);
    assertNull(finish(1));
  }

  @Test
  void aValueThatIsLeftIsForgotten() throws ProtocolException {
    stage(0, 3, BYTES);
    nowNs += Stages.PATIENCE_NS;
    loop.doWork();
    assertNull(finish(1));
  }

  @Test
  void aStripeOutsideItsValueIsMalformed() {
    for (long stripe :
        new long[] {
          Stripe.of(0, 0, BYTES),
          Stripe.of(3, 1, BYTES),
          Stripe.of(0, 4, BYTES),
          Stripe.of(0xFFFF, 0xFFFF, BYTES),
          Stripe.of(0, 1, -1),
          Stripe.of(0, 1, Limits.MAX_VALUE_BYTES + 1)
        }) {
      assertThrows(
          ProtocolException.class,
          () -> request(Operation.GET_STRIPE, (byte) 0, stripe, ByteBuffer.allocate(0)));
    }
  }

  private void stage(int firstUnit, int units, int valueBytes) throws ProtocolException {
    long stripe = Stripe.of(firstUnit, units, valueBytes);
    ByteBuffer part = ByteBuffer.wrap(value, Stripe.offset(stripe), Stripe.bytes(stripe));
    stages.add(request(Operation.STAGE, (byte) 0, stripe, part), 1);
  }

  private ByteBuffer finish(long keyHash) throws ProtocolException {
    ByteBuffer id = ByteBuffer.allocate(Long.BYTES).order(LITTLE_ENDIAN).putLong(0, ID);
    ByteBuffer copy = ByteBuffer.allocate(BYTES);
    boolean whole =
        stages.finish(
            request(Operation.PUT, Request.STAGED, 0, id),
            keyHash,
            put -> copy.put(0, put.buffer(), put.valueOffset(), put.valueLength()));
    return whole ? copy : null;
  }

  private static Request request(Operation operation, byte flags, long stripe, ByteBuffer value)
      throws ProtocolException {
    ByteBuffer bytes = ByteBuffer.allocate(Request.size(1, value.remaining())).order(LITTLE_ENDIAN);
    int at = Request.putHeader(bytes, 0, operation, flags, 1, ID, stripe);
    return new Request().wrap(bytes.position(at + 1).put(value), 0, bytes.capacity());
  }
}
