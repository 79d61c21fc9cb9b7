package io.batonkv.server.engine;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.protocol.wire.Status;
import io.batonkv.server.engine.RetryTable.Verdict;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

final class RetryTableTest {
  private final RetryTable results = new RetryTable(2);

  @Test
  void onlyAWritersLatestSequenceIsARepeat() {
    write(1, 10);
    assertEquals(Verdict.FORGOTTEN, judge(1, 9));
    assertEquals(Verdict.REPEAT, judge(1, 10));
    assertEquals(Verdict.NEW, judge(1, 11));
    assertEquals(Verdict.NEW, judge(2, 10));
  }

  @Test
  void aDroppedGenerationLeavesItsHighestSequence() {
    write(1, 20);
    write(2, 10);
    write(3, 30);
    write(4, 5);
    assertEquals(Verdict.REPEAT, judge(1, 20));
    write(5, 50);
    assertEquals(20, results.forgotten());
    assertEquals(3, results.size());
    assertEquals(Verdict.FORGOTTEN, judge(1, 20));
    assertEquals(Verdict.NEW, judge(1, 21));
    assertEquals(Verdict.REPEAT, judge(4, 5));
  }

  @Test
  void noWriteIsEverNewTwiceHoweverWritersComeAndGo() {
    SplittableRandom random = new SplittableRandom(1);
    List<long[]> done = new ArrayList<>();
    for (int i = 1; i < 500; i++) {
      long writer = random.nextInt(1, 9);
      long sequence = i + random.nextLong(20);
      if (judge(writer, sequence) == Verdict.NEW) {
        write(writer, sequence);
        done.add(new long[] {writer, sequence});
      }
      done.forEach(old -> assertNotEquals(Verdict.NEW, judge(old[0], old[1])));
      assertTrue(results.size() <= 4);
    }
    assertTrue(done.size() > 100);
  }

  @Test
  void theEndOfAnEarlierWriteLeavesTheLaterOneUnderWay() {
    RetryTable.Result first = begin(1, 10, 0);
    begin(1, 11, 0);
    first.end(10, Status.OK, 10);
    assertNull(results.find(1).status);
  }

  @Test
  void restoringKeepsTheLaterRecordInEitherOrder() {
    write(1, 10);
    write(1, 9);
    write(2, 9);
    write(2, 10);
    assertEquals(List.of("1:10", "2:10"), drain(results.cursor()));
  }

  @Test
  void aCursorKeepsItsRecordsWhileGenerationsTurn() {
    LongStream.rangeClosed(1, 3).forEach(writer -> write(writer, writer));
    RetryTable.Cursor cursor = results.cursor();
    begin(3, 30, 0);
    LongStream.rangeClosed(4, 9).forEach(writer -> write(writer, writer));
    assertEquals(List.of("1:1", "2:2"), drain(cursor));
  }

  private Verdict judge(long writer, long sequence) {
    return results.judge(results.find(writer), sequence);
  }

  private RetryTable.Result begin(long writer, long sequence, int shard) {
    RetryTable.Result result = results.reserve(writer, results.find(writer));
    results.begin(result, sequence, shard);
    return result;
  }

  private void write(long writer, long sequence) {
    results.restore(writer, sequence, 0, Status.OK, sequence);
  }

  private static List<String> drain(RetryTable.Cursor cursor) {
    List<String> seen = new ArrayList<>();
    boolean more = true;
    while (more) {
      more =
          cursor.step((writer, sequence, shard, status, number) -> seen.add(writer + ":" + number));
    }
    return seen;
  }
}
