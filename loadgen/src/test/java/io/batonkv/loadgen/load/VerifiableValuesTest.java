package io.batonkv.loadgen.load;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Locale;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class VerifiableValuesTest {
  @Test
  void aValueOfAnySizeChecksAtAnyOffsetAndInEitherByteOrder() {
    for (int length = 0; length < 100; length++) {
      ByteBuffer view = ByteBuffer.allocateDirect(length + 3).order(ByteOrder.LITTLE_ENDIAN);
      view.put(3, value(7, -12345, length).array());
      assertTrue(VerifiableValues.isIntact(7, view, 3, length), "length " + length);
    }
  }

  @Test
  void everyFlippedByteIsCaught() {
    for (int length = 8; length < 70; length++) {
      for (int at = 0; at < length; at++) {
        ByteBuffer value = value(7, 1, length);
        value.put(at, (byte) (value.get(at) ^ 1));
        assertFalse(VerifiableValues.isIntact(7, value, 0, length), at + " of " + length);
      }
    }
  }

  @Test
  void aMixOfTwoWritesIsCaughtWhereverItIsTorn() {
    for (int tear = 1; tear < 256; tear++) {
      ByteBuffer torn = value(7, 1, 256).put(tear, value(7, 2, 256), tear, 256 - tear);
      assertFalse(VerifiableValues.isIntact(7, torn, 0, 256), "torn at " + tear);
    }
  }

  @Test
  void aTruncatedValueIsCaught() {
    assertFalse(VerifiableValues.isIntact(7, value(7, 1, 64), 0, 56));
  }

  @Test
  void evenOneByteCatchesNearlyAllForeignValues() {
    assertTrue(foreignValuesThatPass(1) < 80);
    assertEquals(0, foreignValuesThatPass(8));
  }

  @Test
  void keysAreSixteenTypableBytes() {
    assertEquals("baton~0000000000", Keys.name(0));
    assertEquals("baton~9876543210", Keys.name(9_876_543_210L));
    for (long group = 0; group < 10_000; group++) {
      long key = group * 1_0001_0001L % 10_000_000_000L;
      assertEquals(String.format(Locale.ROOT, "baton~%010d", key), Keys.name(key));
    }
  }

  private static long foreignValuesThatPass(int length) {
    return IntStream.range(0, 10_000)
        .filter(key -> VerifiableValues.isIntact(key + 1L, value(key, 1, length), 0, length))
        .count();
  }

  private static ByteBuffer value(long key, long stamp, int length) {
    ByteBuffer value = ByteBuffer.allocate(length);
    VerifiableValues.write(key, stamp, value, length);
    return value;
  }
}
