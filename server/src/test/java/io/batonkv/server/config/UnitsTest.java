package io.batonkv.server.config;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class UnitsTest {
  @ParameterizedTest
  @CsvSource({
    "0,0",
    "64,64",
    "64B,64",
    "4k,4096",
    "4KiB,4096",
    "4kb,4096",
    "4 KB,4096",
    "1.5m,1572864",
    "2GB,2147483648",
    "1Ti,1099511627776"
  })
  void everySizeUnitIsAPowerOf1024(String text, long bytes) {
    assertEquals(bytes, Sizes.parse(text));
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "-1", "1.024", "1,5G", "4x", "k", "8388608T", "9223372036854775808"})
  void aBadSizeIsRefusedAndQuoted(String text) {
    String message = assertThrows(UsageException.class, () -> Sizes.parse(text)).getMessage();
    assertTrue(message.contains("'" + text + "'"), message);
  }

  @ParameterizedTest
  @CsvSource({"0,0 B", "1023,1023 B", "4096,4 KiB", "1572864,1.5 MiB"})
  void sizesPrintInTheLargestUnitThatFits(long bytes, String text) {
    assertEquals(text, Sizes.format(bytes));
  }

  @ParameterizedTest
  @CsvSource({"0,PT0S", "500ms,PT0.5S", "10S,PT10S", "1.5 s,PT1.5S", "2m,PT2M", "50us,PT0.00005S"})
  void durationsReadInEitherCase(String text, Duration duration) {
    assertEquals(duration, Durations.parse(text));
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "10", "-1s", "s", "1y", "99999999999999999999s"})
  void aDurationThatIsBareNegativeOrHugeIsRefused(String text) {
    assertThrows(UsageException.class, () -> Durations.parse(text));
  }

  @Test
  void aCountOutsideItsRangeIsRefusedWithTheRange() {
    assertEquals(10_000, Counts.parse("10_000", 1, 10_000));
    assertEquals(
        "0 is out of range: use 1 to 10,000",
        assertThrows(UsageException.class, () -> Counts.parse("0", 1, 10_000)).getMessage());
    assertThrows(UsageException.class, () -> Counts.parse("1,000", 1, 10_000));
  }
}
