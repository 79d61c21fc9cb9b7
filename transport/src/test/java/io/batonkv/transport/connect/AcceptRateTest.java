package io.batonkv.transport.connect;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;

import org.junit.jupiter.api.Test;

class AcceptRateTest {
  @Test
  void aBurstGoesAtOnceAndAStormAtTheStatedRateHoweverLongItWasQuiet() {
    AcceptRate pace = new AcceptRate();
    for (long startNs : new long[] {0, SECONDS.toNanos(100)}) {
      int atOnce = 0;
      int accepted = 0;
      for (long nowNs = startNs; nowNs < startNs + SECONDS.toNanos(10); nowNs = pace.next(nowNs)) {
        atOnce += nowNs == startNs ? 1 : 0;
        accepted++;
      }
      assertEquals(AcceptRate.BURST, atOnce, 1);
      assertEquals(AcceptRate.BURST + 10 * AcceptRate.PER_SECOND, accepted, 40);
    }
  }
}
