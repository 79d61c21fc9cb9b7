package io.batonkv.transport.link;

import static java.util.concurrent.TimeUnit.MICROSECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import org.junit.jupiter.api.Test;

class SpinnerTest {
  @Test
  void aWaitGrowsUntilItIsReset() {
    Spinner spinner = new Spinner();
    assertEquals(0, spinner.spin());
    for (long waitedNs = 0; waitedNs < MICROSECONDS.toNanos(100); ) {
      long before = waitedNs;
      waitedNs = spinner.spin();
      assertTrue(waitedNs >= before);
    }
    spinner.reset();
    assertEquals(0, spinner.spin());
    assertEquals(1, spinner.spins());
  }
}
