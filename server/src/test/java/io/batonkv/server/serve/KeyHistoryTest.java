package io.batonkv.server.serve;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import org.junit.jupiter.api.Test;

/** The race tests are worth only as much as their checker, so it is shown each fault. */
class KeyHistoryTest {
  private final KeyHistory history = new KeyHistory("k".getBytes(UTF_8));

  @Test
  void catchesAnOverwrittenOrDeletedValueAndAFalseAbsence() {
    byte[] old = put(0);
    byte[] current = put(0);
    assertCaught("stale", old, 0);
    assertCaught("stale", null, 0);
    history.beginDelete();
    history.acknowledge(0, 0);
    assertCaught("stale", current, 0);
  }

  @Test
  void catchesGoingBackAfterAnotherReadSawANewerValue() {
    byte[] old = put(0);
    byte[] inFlight = history.beginPut(128, 0, 0);
    history.endRead(history.beginRead(0), old, 0);
    history.endRead(history.beginRead(0), inFlight, 0);
    assertCaught("stale", old, 0);
  }

  @Test
  void catchesTornAndForeignValues() {
    byte[] torn = put(0).clone();
    System.arraycopy(history.beginPut(128, 0, 0), 64, torn, 64, 64);
    assertCaught("torn or foreign", torn, 0);
    assertCaught("torn or foreign", new KeyHistory("j".getBytes(UTF_8)).beginPut(128, 0, 0), 0);
  }

  @Test
  void catchesAnExpiryThatIsEarlyOrLate() {
    byte[] value = put(10);
    assertCaught("stale", null, 9);
    assertCaught("stale", value, 12);
  }

  private byte[] put(long ttlMs) {
    byte[] value = history.beginPut(128, ttlMs, 0);
    history.acknowledge(ttlMs, 0);
    return value;
  }

  private void assertCaught(String fault, byte[] seen, long nowMs) {
    AssertionError caught =
        assertThrows(
            AssertionError.class, () -> history.endRead(history.beginRead(nowMs), seen, nowMs));
    assertEquals(fault + " read of k", caught.getMessage());
  }
}
