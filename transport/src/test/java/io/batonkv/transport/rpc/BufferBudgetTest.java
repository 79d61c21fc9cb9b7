package io.batonkv.transport.rpc;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.transport.link.Echo;
import io.batonkv.transport.link.EchoCaller;
import io.batonkv.transport.link.Link;
import io.batonkv.transport.link.SeededWire;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;

class BufferBudgetTest {
  private static final int MIB = 1 << 20;

  private final BufferBudget budget = new BufferBudget(BufferBudget.MIN_BYTES);

  @Test
  void claimsAreGrantedInOrderAndNoneOvertakes() {
    List<String> granted = new ArrayList<>();
    BudgetClaim holder = new BudgetClaim(budget.frames, () -> granted.add("holder"));
    BudgetClaim large = new BudgetClaim(budget.frames, () -> granted.add("large"));
    BudgetClaim gone = new BudgetClaim(budget.frames, () -> granted.add("gone"));
    BudgetClaim small = new BudgetClaim(budget.frames, () -> granted.add("small"));
    assertTrue(holder.ask(20 * MIB));
    assertFalse(large.ask(30 * MIB) || gone.ask(MIB) || small.ask(MIB));
    assertEquals(3, budget.linksWaiting());
    gone.drop();
    holder.drop();
    assertEquals(List.of("large", "small"), granted);
    assertEquals(31 * MIB, budget.usedBytes());
  }

  @Test
  void reservationsLeaveRoomForTheLargestFrame() {
    int reserved = 0;
    while (budget.tryReserve(1024)) {
      reserved += 1024;
    }
    assertTrue(reserved > MIB);
    assertTrue(
        new BudgetClaim(budget.frames, () -> {})
            .ask(BufferQuota.bytesForReply(Channel.MAX_BODY_BYTES)));
    budget.release(reserved);
    assertTrue(budget.tryReserve(reserved));
  }

  @Test
  void anyOrderOfEventsGetsEveryLinkThroughAPoolThatHoldsFewRequests() {
    for (long seed = 0; seed < 20; seed++) {
      SplittableRandom random = new SplittableRandom(seed);
      SeededWire wire = new SeededWire(seed);
      BudgetClaim holder = new BudgetClaim(budget.frames, () -> {});
      assertTrue(holder.ask(34 * MIB));
      List<EchoCaller> callers = new ArrayList<>();
      for (int i = 0; i < 8; i++) {
        Link[] link = wire.connect();
        new Echo(wire.loop, link[1]).channel.keepWithin(budget, Runnable::run);
        callers.add(new EchoCaller(wire.loop, link[0], random.ints(5, 0, 600_000).toArray()));
      }
      wire.settle();
      holder.drop();
      for (EchoCaller caller : callers) {
        assertEquals(5, caller.done.getNow(-1), "seed " + seed);
      }
      assertEquals(0, wire.slicesOut() + budget.usedBytes(), "seed " + seed);
    }
  }

  /**
   * The pool is taken, so the node pulls at most the first piece, and keeps only a header's worth.
   */
  @Test
  void aRequestThatMustWaitStaysWithItsClient() {
    SeededWire wire = new SeededWire(1);
    Link[] link = wire.connect();
    BudgetClaim holder = new BudgetClaim(budget.frames, () -> {});
    assertTrue(holder.ask(35 * MIB));
    Echo echo = new Echo(wire.loop, link[1]);
    echo.channel.keepWithin(budget, Runnable::run);
    EchoCaller caller = new EchoCaller(wire.loop, link[0], MIB, 10);
    wire.settle();
    assertEquals(1, budget.linksWaiting());
    assertEquals(0, wire.slicesOut(), "its client's memory is free for other links");
    assertTrue(caller.channel.isFull());
    holder.drop();
    wire.settle();
    assertEquals(2, caller.done.getNow(-1));
    assertEquals(0, budget.usedBytes());
  }
}
