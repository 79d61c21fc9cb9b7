package io.batonkv.server.engine;

import static io.batonkv.server.engine.Fixtures.MIB;
import static io.batonkv.server.engine.Fixtures.NOISE;
import static io.batonkv.server.engine.Fixtures.key;
import static io.batonkv.server.engine.Fixtures.remove;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

final class TableWalkTest {
  @Test
  void aWalkOverEmptySegmentsPausesAndThenStaysEnded() {
    try (Table table = Table.create(1L << 30, 1)) {
      TableWalk walk = table.walk();
      assertEquals(TableWalk.Step.PAUSE, walk.next());
      assertEquals(List.of(), numbers(walk));
      assertEquals(TableWalk.Step.END, walk.next());
    }
  }

  @Test
  void aKeyIsNotTakenForTheOneThatGotItsPlace() {
    try (Table table = Table.create(1, 1)) {
      putExpiring(table, 1, 0);
      putExpiring(table, 2, 0);
      TableWalk walk = table.walk();
      assertEquals(TableWalk.Step.PAUSE, walk.next());
      remove(table, key(1, 4));
      putExpiring(table, 3, 0);
      assertEquals(List.of(2), numbers(walk));
    }
  }

  @Test
  void anExpiredWalkJudgesAnEntryWhenItsTurnComes() {
    try (Table table = Table.create(1, 1)) {
      long[] expiries = {0, -5, 99, 100, 101, 50, 50, Long.MAX_VALUE};
      for (int i = 0; i < expiries.length; i++) {
        putExpiring(table, i, expiries[i]);
      }
      TableWalk walk = table.walkExpired(100);
      assertEquals(TableWalk.Step.PAUSE, walk.next());
      putExpiring(table, 5, 0);
      putExpiring(table, 6, 200);
      assertEquals(List.of(2, 3), numbers(walk));
      assertEquals(List.of(2, 3, 4, 6, 7), numbers(table.walkExpired(Long.MAX_VALUE)));
      assertEquals(List.of(), numbers(table.walkExpired(-1)));
    }
  }

  @Test
  void anExpiredWalkEntersOnlySegmentsThatAreDue() {
    try (Table table = Table.create(1L << 30, 1)) {
      for (int i = 0; i < 500; i++) {
        putExpiring(table, i, 1000 + i);
      }
      assertEquals(TableWalk.Step.END, table.walkExpired(999).next());
      TableWalk walk = table.walkExpired(1000);
      assertEquals(
          List.of(TableWalk.Step.PAUSE, TableWalk.Step.ENTRY, TableWalk.Step.END),
          List.of(walk.next(), walk.next(), walk.next()));
    }
  }

  @Test
  void theEarliestExpiryRisesWithTheWalkAfterTheRemovals() {
    int entries = 300;
    try (Table table = Table.create(32 * MIB, 1)) {
      putExpiring(table, entries, 0);
      assertEquals(Long.MAX_VALUE, table.earliestExpiryMs());
      for (int i = 0; i < entries; i++) {
        putExpiring(table, i, 1000 + i);
      }
      for (int i = 0; i < entries; i++) {
        long nowMs = 1000L + i;
        assertEquals(nowMs, table.earliestExpiryMs());
        assertEquals(List.of(i), numbers(table.walkExpired(nowMs)));
        assertEquals(nowMs, table.earliestExpiryMs());
        remove(table, key(i, 4));
        assertEquals(List.of(), numbers(table.walkExpired(nowMs)));
      }
      assertEquals(Long.MAX_VALUE, table.earliestExpiryMs());
    }
  }

  @Test
  void aWalkAllocatesNothingForAnEntry() {
    ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    int entries = 50_000;
    try (Table table = Table.create(256 * MIB, 1)) {
      for (int i = 0; i < entries; i++) {
        putExpiring(table, i, 1);
      }
      for (TableWalk walk : List.of(table.walk(), table.walkExpired(1))) {
        long before = threads.getCurrentThreadAllocatedBytes();
        int found = 0;
        for (TableWalk.Step step = walk.next(); step != TableWalk.Step.END; step = walk.next()) {
          found += step == TableWalk.Step.ENTRY ? 1 : 0;
        }
        long allocated = threads.getCurrentThreadAllocatedBytes() - before;
        assertEquals(entries, found);
        assertTrue(allocated < entries, allocated + " bytes");
      }
    }
  }

  private static void putExpiring(Table table, int number, long expiresAtMs) {
    table.find(key(number, 4), 0, 4);
    table.put(1, expiresAtMs, NOISE, 0, 10);
  }

  /** The numbers of the keys in the rest of the walk, sorted. */
  private static List<Integer> numbers(TableWalk walk) {
    List<Integer> numbers = new ArrayList<>();
    for (TableWalk.Step step = walk.next(); step != TableWalk.Step.END; step = walk.next()) {
      if (step == TableWalk.Step.ENTRY) {
        numbers.add(walk.key().getInt(walk.keyOffset()));
      }
    }
    return numbers.stream().sorted().toList();
  }
}
