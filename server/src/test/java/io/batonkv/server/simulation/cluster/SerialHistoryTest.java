package io.batonkv.server.simulation.cluster;

import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertNull;

import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

final class SerialHistoryTest {
  private static final Map<Integer, Long> NONE = Map.of();
  private static final SerialHistory.Run TRANSFER =
      new SerialHistory.Run(10, 20, Map.of(0, 0L, 1, 0L), Map.of(0, 1L, 1, 2L));

  @Test
  void aReaderMaySeeAllOrNoneOfAWriterThatItOverlaps() {
    assertNull(violation(TRANSFER, read(15, 0, 0), read(12, 1, 2)));
    assertNull(
        violation(
            new SerialHistory.Run(10, Attempt.NEVER, NONE, TRANSFER.writes()),
            read(50, 0, 0),
            read(70, 1, 2)));
  }

  @Test
  void halfATransactionAStaleReadAndWriteSkewAreFound() {
    assertNotNull(violation(TRANSFER, read(15, 1, 0)));
    assertNotNull(violation(TRANSFER, read(21, 0, 0)));
    assertNotNull(
        violation(
            new SerialHistory.Run(1, 9, Map.of(0, 0L), Map.of(1, 5L)),
            new SerialHistory.Run(1, 9, Map.of(1, 0L), Map.of(0, 6L))));
  }

  private static SerialHistory.Run read(long atNs, long first, long second) {
    return new SerialHistory.Run(atNs, atNs + 5, Map.of(0, first, 1, second), NONE);
  }

  private static String violation(SerialHistory.Run... runs) {
    SerialHistory history = new SerialHistory(2);
    Stream.of(runs).forEach(history::add);
    return history.violation();
  }
}
