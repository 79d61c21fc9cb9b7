package io.batonkv.loadgen.load;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;

import java.nio.ByteBuffer;
import org.junit.jupiter.api.Test;

class VerifierTest {
  private final Verifier verifier = new Verifier(32);

  @Test
  void aReadThatBeganAfterAWriteWasAcknowledgedMustSeeIt() {
    assertNull(verifier.checkWrite(7, verifier.floor(7), 5));
    assertEquals(
        "baton~0000000007 is stale: version 4 was read after 5",
        verifier.checkRead(7, verifier.floor(7), true, 4));
  }

  @Test
  void aReadThatOverlapsAWriteMaySeeTheOlderVersion() {
    assertNull(verifier.checkWrite(7, verifier.floor(7), 4));
    long floor = verifier.floor(7);
    assertNull(verifier.checkWrite(7, verifier.floor(7), 5));
    assertNull(verifier.checkRead(7, floor, true, 4));
    assertEquals(5, verifier.floor(7));
  }

  @Test
  void aReadMustNotGoBackBehindAnEarlierRead() {
    assertNull(verifier.checkRead(3_000_000_000L, 0, true, 9));
    assertEquals(
        "baton~3000000000 is stale: version 8 was read after 9",
        verifier.checkRead(3_000_000_000L, verifier.floor(3_000_000_000L), true, 8));
  }

  @Test
  void aWriteMustGetAHigherVersion() {
    assertNull(verifier.checkWrite(7, verifier.floor(7), 5));
    assertEquals(
        "baton~0000000007 did not grow: version 5 was written after 5",
        verifier.checkWrite(7, verifier.floor(7), 5));
  }

  @Test
  void aMissingKeyFails() {
    assertEquals("baton~0000000007 is missing", verifier.checkRead(7, 0, false, 0));
  }

  @Test
  void anotherKeysValueOrAnEmptyOneFails() {
    ByteBuffer value = ByteBuffer.allocate(32);
    VerifiableValues.write(8, 1, value, 32);
    assertNull(verifier.checkValue(8, value, 0, 32));
    assertEquals(
        "baton~0000000007 has a torn or foreign value", verifier.checkValue(7, value, 0, 32));
    assertEquals(
        "baton~0000000008 has a value of 0 bytes, not 32", verifier.checkValue(8, value, 0, 0));
  }
}
