package io.batonkv.transport.rpc;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.transport.link.Loop;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class PendingCallsTest {
  private static final class Named extends PendingCalls.Entry {}

  private long nowNs;
  private final Loop loop = new Loop(() -> nowNs);
  private final List<Named> expired = new ArrayList<>();
  private final PendingCalls<Named> calls = new PendingCalls<>(loop, expired::add);

  @Test
  void aLateReplyDoesNotFindTheCallThatTookItsSlot() {
    Named call = add(10);
    long oldId = call.id();
    calls.remove(call);
    calls.add(call, 10);

    assertNull(calls.get(oldId));
    assertSame(call, calls.get(call.id()));
    assertNull(calls.get(-1));
  }

  @Test
  void callsExpireAtTheirDeadlinesWhateverOrderTheyCameIn() {
    Named third = add(30);
    Named answered = add(15);
    Named first = add(10);
    Named second = add(20);
    calls.remove(answered);

    assertEquals(List.of(), expiredBy(9));
    assertEquals(List.of(first), expiredBy(19));
    assertEquals(List.of(first, second, third), expiredBy(30));
    assertTrue(calls.isEmpty());
  }

  private Named add(long deadlineNs) {
    Named call = new Named();
    calls.add(call, deadlineNs);
    return call;
  }

  private List<Named> expiredBy(long timeNs) {
    nowNs = timeNs;
    loop.doWork();
    return expired;
  }
}
