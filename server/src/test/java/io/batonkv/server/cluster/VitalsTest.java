package io.batonkv.server.cluster;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.batonkv.server.simulation.CapturedLog;
import io.batonkv.server.simulation.VirtualClock;
import io.batonkv.transport.link.Loop;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

final class VitalsTest {
  private static final long LEASE_NS = MILLISECONDS.toNanos(500);
  private static final Optional<String> STALLED =
      Optional.of("stalled: the disk has hung for over 4000 ms");

  @AutoClose final CapturedLog log = new CapturedLog();
  private final VirtualClock clock = new VirtualClock();
  private final Loop loop = new Loop(clock::nowNs);
  private final Readiness readiness = new Readiness(new CompletableFuture<>());
  private boolean pulse;

  @BeforeEach
  void watch() {
    Vitals vitals = new Vitals(loop, LEASE_NS);
    vitals.watch("the disk has hung", () -> pulse);
    vitals.start();
    readiness.watchFor(vitals::trouble);
  }

  @Test
  void healthNamesAStalledPartUntilItKeepsPaceAgain() {
    assertEquals(Optional.empty(), healthAfter(7, false));
    assertEquals(STALLED, healthAfter(1, false));
    assertEquals(STALLED, healthAfter(1, true));
    assertEquals(STALLED, healthAfter(1, false));
    assertEquals(Optional.empty(), healthAfter(2, true));
  }

  @Test
  void aPauseOfTheWholeProcessIsBlamedOnNoPart() {
    clock.advance(100 * LEASE_NS);
    assertEquals(Optional.empty(), healthAfter(2, false));
  }

  private Optional<String> healthAfter(int rounds, boolean withPulse) {
    pulse = withPulse;
    for (int i = 0; i < rounds; i++) {
      clock.advance(LEASE_NS);
      loop.doWork();
    }
    return readiness.whyNotHealthy();
  }
}
