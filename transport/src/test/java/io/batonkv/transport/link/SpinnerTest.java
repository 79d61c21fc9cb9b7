package io.batonkv.transport.link;

import static java.util.concurrent.TimeUnit.MICROSECONDS;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import org.junit.jupiter.api.Test;

/** On a virtual clock, where the test says what a yield costs. */
class SpinnerTest {
  private static final long LIMIT_NS = MICROSECONDS.toNanos(50);
  private static final long SLICE_NS = MILLISECONDS.toNanos(10);

  private long nowNs;
  private long yieldNs;
  private long yieldedNs;
  private final Spinner spinner =
      new Spinner(
          () -> nowNs,
          () -> {
            nowNs += yieldNs;
            yieldedNs += yieldNs;
          });

  @Test
  void eachWaitOnAQuietHostLastsForItsLimit() {
    assertEquals(LIMIT_NS, waitInVain());
    assertEquals(LIMIT_NS, waitInVain());
  }

  @Test
  void aLimitOfZeroNeitherSpinsNorYields() {
    yieldNs = SLICE_NS;
    assertFalse(spinner.spin(0));
    assertEquals(0, yieldedNs);
  }

  @Test
  void aSliceThatIsLostNowAndThenDoesNotStopTheSpinning() {
    for (int i = 0; i < 10; i++) {
      spinner.reset();
      yieldNs = SLICE_NS;
      while (yieldedNs == i * SLICE_NS) {
        assertTrue(spinner.spin(LIMIT_NS));
        nowNs += 100;
      }
      yieldNs = 0;
      assertEquals(LIMIT_NS, waitInVain());
      nowNs += 10 * SLICE_NS;
    }
  }

  @Test
  void aBusyHostIsGivenFewSlicesAndSpinningResumesOnceItIsQuiet() {
    yieldNs = SLICE_NS;
    while (nowNs < SECONDS.toNanos(10)) {
      waitInVain();
      nowNs += LIMIT_NS;
    }
    assertTrue(yieldedNs < nowNs / 40, yieldedNs + " ns were given away");
    assertEquals(0, waitInVain());

    yieldNs = 0;
    nowNs += SECONDS.toNanos(1);
    assertEquals(LIMIT_NS, waitInVain());
  }

  /** Returns how long it spun. */
  private long waitInVain() {
    long startNs = nowNs;
    spinner.reset();
    while (spinner.spin(LIMIT_NS)) {
      nowNs += 100;
    }
    return nowNs - startNs;
  }
}
