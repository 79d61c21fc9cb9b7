package io.batonkv.transport.schedule;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.function.IntPredicate;
import java.util.function.IntToDoubleFunction;
import org.junit.jupiter.api.Test;

/** The search against curves of goodput by window, with no links at all. */
class WindowSearchTest {
  private static final long SAMPLE_NS = MILLISECONDS.toNanos(1);

  private final WindowSearch search = new WindowSearch();
  private long nowNs;
  private int links = 10_000;
  private boolean draining;
  private double latencyNs = 1e6;

  /** Rises until the wire is full, and falls past the cache. */
  private IntToDoubleFunction nic(int fullAt, int cache) {
    return window -> {
      int active = window == Scheduler.OPEN ? links : window;
      double ns =
          27
              + 100 * Math.max(0, 1 - (double) cache / active)
              + (window == Scheduler.OPEN ? 0 : 0.5);
      return Math.min(1, (double) active / fullAt) / ns;
    };
  }

  @Test
  void findsAWindowThatFillsTheWireAndFitsTheCache() {
    run(nic(100, 900), 20);
    assertTrue(search.window() >= 100 && search.window() <= 900, "window " + search.window());
  }

  @Test
  void followsACacheThatShrinks() {
    run(nic(10, 900), 20);
    run(nic(10, 12), 60);
    assertTrue(shareOf(window -> window > 0 && window <= 16, nic(10, 12), 200) > 0.9);
  }

  @Test
  void staysOpenAlmostAlwaysWhenAWindowGainsNothing() {
    links = 500;
    assertTrue(shareOf(window -> window == Scheduler.OPEN, nic(10, 900), 10_000) > 0.99);
  }

  @Test
  void triesNothingWhileTheNicIsNotQueueing() {
    latencyNs = 3000;
    assertEquals(1, shareOf(window -> window == Scheduler.OPEN, nic(10, 100), 100));
  }

  @Test
  void opensWhenDemandFallsToWhatNoWindowCarries() {
    run(nic(10, 900), 20);
    latencyNs = 3000;
    run(window -> 0.001, 20);
    assertEquals(Scheduler.OPEN, search.window());
  }

  @Test
  void opensWhenMostLinksHaveGoneAndTheRestFit() {
    run(nic(10, 900), 20);
    links = 500;
    run(nic(10, 900), 20);
    assertEquals(Scheduler.OPEN, search.window());
  }

  @Test
  void aTrialWhoseLoadWentAwayDoesNotPutOffTheNext() {
    run(nic(10, 900), 2);
    latencyNs = 3000;
    nowNs += SECONDS.toNanos(3600);
    run(window -> 0.0001, 10);
    assertEquals(Scheduler.OPEN, search.window());

    latencyNs = 1e6;
    run(nic(10, 900), 10);
    assertNotEquals(Scheduler.OPEN, search.window());
  }

  @Test
  void fallsOverTheEdgeOfTheCacheOnlyOnce() {
    run(nic(60, 64), 20);
    assertEquals(0, shareOf(window -> window > 64, nic(60, 64), 300));
  }

  @Test
  void theBacklogFromBeforeATrialDoesNotLoseIt() {
    run(nic(10, 900), 2);
    draining = true;
    run(window -> 0.0001, 8);
    draining = false;

    assertEquals(0, shareOf(window -> window == Scheduler.OPEN, nic(10, 900), 20));
  }

  @Test
  void aTrialThatLostToABurstIsRepeatedAtOnce() {
    run(window -> 1, 2);
    run(nic(10, 900), 20);
    assertNotEquals(Scheduler.OPEN, search.window());
  }

  @Test
  void onePauseDoesNotOpenTheWindow() {
    run(nic(10, 900), 20);
    run(window -> 0, 1);
    assertEquals(0, shareOf(window -> window == Scheduler.OPEN, nic(10, 900), 100));
  }

  private void run(IntToDoubleFunction goodput, int samples) {
    for (int i = 0; i < samples; i++) {
      nowNs += SAMPLE_NS;
      double rate = goodput.applyAsDouble(search.window());
      int active = search.window() == Scheduler.OPEN ? links : search.window();
      double seenNs = draining ? latencyNs : latencyNs * active / links;
      search.onSample(
          new GoodputSample(nowNs, rate, seenNs, 2000, Math.min(active, rate * seenNs), links));
    }
  }

  private double shareOf(IntPredicate wanted, IntToDoubleFunction goodput, int samples) {
    int count = 0;
    for (int i = 0; i < samples; i++) {
      run(goodput, 1);
      count += wanted.test(search.window()) ? 1 : 0;
    }
    return (double) count / samples;
  }
}
