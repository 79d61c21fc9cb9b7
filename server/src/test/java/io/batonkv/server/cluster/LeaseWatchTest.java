package io.batonkv.server.cluster;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertLinesMatch;

import io.batonkv.server.simulation.CapturedLog;
import io.batonkv.server.simulation.VirtualClock;
import io.batonkv.transport.link.Loop;
import java.util.List;
import org.junit.jupiter.api.Test;

final class LeaseWatchTest {
  private final VirtualClock clock = new VirtualClock();
  private final Loop loop = new Loop(clock::nowNs);
  private final LeaseWatch watch = new LeaseWatch(loop, () -> {});

  @Test
  void aLostLeaseIsLoggedOnceAndSoIsItsReturn() {
    try (CapturedLog log = new CapturedLog()) {
      leaseUntil(1000);
      runUntil(900);
      leaseUntil(1900);
      runUntil(1899);
      assertEquals("", log.take());

      runUntil(3000);
      leaseUntil(2500);
      runUntil(4000);
      leaseUntil(5000);
      leaseUntil(5100);
      assertLinesMatch(
          List.of(".*WARN.*has lost its lease.*", ".*INFO.*has a lease again, after 2100 ms"),
          log.take().lines().toList());
    }
  }

  @Test
  void nothingIsLoggedBeforeTheFirstLeaseOrAfterAStop() {
    try (CapturedLog log = new CapturedLog()) {
      runUntil(5000);
      leaseUntil(6000);
      watch.stop();
      runUntil(9000);
      assertEquals("", log.take());
    }
  }

  private void leaseUntil(long ms) {
    watch.onLease(MILLISECONDS.toNanos(ms));
  }

  private void runUntil(long ms) {
    clock.advance(MILLISECONDS.toNanos(ms) - clock.nowNs());
    loop.doWork();
  }
}
