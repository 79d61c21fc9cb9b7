package io.batonkv.server.engine;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.batonkv.protocol.wire.Limits;
import io.batonkv.protocol.wire.Operation;
import io.batonkv.protocol.wire.Request;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.protocol.wire.Status;
import io.batonkv.protocol.wire.Stripe;
import io.batonkv.server.log.Log;
import io.batonkv.server.simulation.SimulatedCommand;
import io.batonkv.server.table.Tables;
import io.batonkv.transport.link.Loop;
import io.batonkv.transport.rpc.BufferBudget;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;

class StripeAssemblerTest {
  private static final int BYTES = 2 * Stripe.UNIT_BYTES + 5;
  private static final long ID = 7;

  private long nowNs;
  private final Loop loop = new Loop(() -> nowNs);
  private final StripeAssembler stages = new StripeAssembler(loop);
  private final BufferBudget budget = BufferBudget.unlimited();
  private final List<Status> late = new ArrayList<>();
  private final ReplyTarget replies =
      new SimulatedCommand.Target(answer -> late.add(answer.status()));
  private final byte[] value = new byte[BYTES];

  StripeAssemblerTest() {
    new SplittableRandom(1).nextBytes(value);
    stages.keepWithin(budget);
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
    assertEquals(0, budget.usedBytes());
  }

  @Test
  void aValueThatIsLeftIsForgotten() throws ProtocolException {
    stage(0, 3, BYTES);
    nowNs += StripeAssembler.PATIENCE_NS;
    loop.doWork();
    assertEquals(0, budget.usedBytes());
    assertNull(finish(1));
  }

  @Test
  void aValueKeepsItsRoomInThePoolWhileItsWriteWaitsForOtherCopies() throws ProtocolException {
    Capacity capacity = new Capacity(1 << 20);
    try (WorkerState contents = new WorkerState(Tables.create())) {
      StoreSettings settings = new StoreSettings(1, capacity, 0, () -> 1);
      Store store = new Store(loop, 0, contents, Log.NONE, settings, new WorkerCounters());
      store.keepWithin(budget);
      store.replica().setReplicated(Shards.of(1), 0);
      store.execute(stripe(0, 3, BYTES), 1, replies);
      long staged = budget.usedBytes();

      store.execute(stagedPut(), 1, replies);
      loop.doWork();
      assertEquals(List.of(), late);
      assertEquals(staged, budget.usedBytes());

      store.replica().setReplicated(Shards.of(1), 1);
      assertEquals(List.of(Status.OK), late);
      assertEquals(0, budget.usedBytes());
    }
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
    stages.add(stripe(firstUnit, units, valueBytes), 1);
  }

  private Request stripe(int firstUnit, int units, int valueBytes) throws ProtocolException {
    long stripe = Stripe.of(firstUnit, units, valueBytes);
    ByteBuffer part = ByteBuffer.wrap(value, Stripe.offset(stripe), Stripe.bytes(stripe));
    return request(Operation.STAGE, (byte) 0, stripe, part);
  }

  private ByteBuffer finish(long keyHash) throws ProtocolException {
    ByteBuffer copy = ByteBuffer.allocate(BYTES);
    boolean whole =
        stages.finish(
            stagedPut(),
            keyHash,
            replies,
            (put, target) -> copy.put(0, put.buffer(), put.valueOffset(), put.valueLength()));
    return whole ? copy : null;
  }

  private static Request stagedPut() throws ProtocolException {
    ByteBuffer id = ByteBuffer.allocate(Long.BYTES).order(LITTLE_ENDIAN).putLong(0, ID);
    return request(Operation.PUT, Request.STAGED, 0, id);
  }

  private static Request request(Operation operation, byte flags, long stripe, ByteBuffer value)
      throws ProtocolException {
    int size =
        Request.size(1, value.remaining()) + (operation.isWrite() ? Request.SEQUENCE_BYTES : 0);
    ByteBuffer bytes = ByteBuffer.allocate(size).order(LITTLE_ENDIAN);
    long argument = operation == Operation.PUT ? Request.ANY_VERSION : ID;
    int at = Request.putHeader(bytes, 0, operation, flags, 1, argument, stripe);
    if (operation.isWrite()) {
      at = Request.putSequence(bytes, at, 1, 1, 1);
    }
    return new Request().wrap(bytes.position(at + 1).put(value), 0, bytes.capacity());
  }
}
