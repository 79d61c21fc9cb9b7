package io.batonkv.server.simulation.cluster;

import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertNull;

import io.batonkv.protocol.wire.Operation;
import org.junit.jupiter.api.Test;

final class SimulatedHistoryTest {
  private final SimulatedHistory history = new SimulatedHistory();

  @Test
  void aReadMaySeeEitherSideOfAWriteThatItOverlaps() {
    put(1, 0, 10);
    get(Attempt.ABSENT, 1, 2);
    get(1, 3, 4);
    assertNull(history.violation());
  }

  @Test
  void aReadMayNotGoBehindAnEarlierRead() {
    put(1, 0, 10);
    get(1, 1, 2);
    get(Attempt.ABSENT, 3, 4);
    assertNotNull(history.violation());
  }

  @Test
  void anUnknownWriteMayTakeEffectLongAfterItBegan() {
    put(1, 0, Attempt.NEVER);
    put(2, 1, 2);
    get(2, 3, 4);
    get(1, 5, 6);
    assertNull(history.violation());
  }

  @Test
  void anUnknownIncrementMayNotTakeEffectTwice() {
    history.add(new Attempt(Operation.INCREMENT, Attempt.ANY, 5, 0, Attempt.NEVER, false, 0));
    get(10, 1, 2);
    assertNotNull(history.violation());
  }

  private void put(long value, long startNs, long endNs) {
    history.add(new Attempt(Operation.PUT, Attempt.ANY, value, startNs, endNs, true, 0));
  }

  private void get(long value, long startNs, long endNs) {
    history.add(
        new Attempt(Operation.GET, Attempt.ANY, 0, startNs, endNs, value != Attempt.ABSENT, value));
  }
}
