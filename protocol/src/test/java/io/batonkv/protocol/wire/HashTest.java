package io.batonkv.protocol.wire;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.nio.ByteBuffer;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class HashTest {
  /** The expected values are those of the algorithm's reference implementation. */
  @ParameterizedTest
  @CsvSource({
    "'', ef46db3751d8e999",
    "a, d24ec4f1a98c6e5b",
    "abc, 44bc2cf5ad770999",
    "Nobody inspects the spammish repetition, fbcea83c8a378bf1",
    "The quick brown fox jumps over the lazy dog, 0b242d361fda71bc"
  })
  void isXxh64(String text, String expected) {
    ByteBuffer padded = UTF_8.encode("pad" + text).order(LITTLE_ENDIAN);
    assertEquals(Long.parseUnsignedLong(expected, 16), Hash.ofKey(padded, 3, text.length()));
  }
}
