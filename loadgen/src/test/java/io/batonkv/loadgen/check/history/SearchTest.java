package io.batonkv.loadgen.check.history;

import static io.batonkv.loadgen.check.history.Verdict.LINEARIZABLE;
import static io.batonkv.loadgen.check.history.Verdict.NOT_LINEARIZABLE;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.loadgen.check.history.Request.Kind;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;

class SearchTest {
  private static final Operation NEW_KEY = Operation.newKey(0);

  @Test
  void itAgreesWithBruteForceOnBothVerdicts() {
    int runs = 5_000;
    int linearizable = 0;
    for (int seed = 0; seed < runs; seed++) {
      List<Operation> history = small(seed, 0.3);
      boolean expected = BruteForce.isLinearizable(history);
      assertEquals(
          expected ? LINEARIZABLE : NOT_LINEARIZABLE, Search.judge(history), "seed " + seed);
      linearizable += expected ? 1 : 0;
    }
    assertTrue(linearizable > runs / 5 && linearizable < runs * 4 / 5, linearizable + " passed");
  }

  @Test
  void everyExcerptOfASoundHistoryIsLinearizable() {
    for (int seed = 0; seed < 10_000; seed++) {
      List<Operation> history = small(seed, 0);
      SplittableRandom random = new SplittableRandom(seed);
      List<Operation> kept =
          history.stream().filter(op -> op.isAnswered() && random.nextBoolean()).toList();
      assertEquals(LINEARIZABLE, Search.judge(Excerpt.around(kept, history)), "seed " + seed);
      assertEquals(LINEARIZABLE, Search.judge(Excerpt.tail(history)), "seed " + seed);
    }
  }

  @Test
  void aTailIsStillDecidedWhenOneCallSpannedHundreds() {
    List<Operation> history = new ArrayList<>(List.of(NEW_KEY));
    for (int i = 1; i <= 300; i++) {
      history.add(put(i, Answer.written(i), 100L * i));
      history.add(
          new Operation("c", Request.GET, Answer.found(i, i), 100L * i + 60, 100L * i + 70));
    }
    history.add(new Operation("slow", Request.GET, Answer.found(1, 1), 150, 40_000));
    for (int last : List.of(300, 299)) {
      List<Operation> tail = new ArrayList<>(Excerpt.tail(history));
      tail.add(new Operation("c", Request.GET, Answer.found(last, last), 50_000, 50_010));
      assertTrue(tail.size() < 20);
      assertEquals(last == 300 ? LINEARIZABLE : NOT_LINEARIZABLE, Search.judge(tail));
    }
  }

  @Test
  void longHistoriesWithSlowAndUnknownWritesAreDecided() {
    for (int seed = 0; seed < 30; seed++) {
      assertEquals(LINEARIZABLE, Search.judge(large(seed, 0)), "seed " + seed);
    }
  }

  @Test
  void aLongFaultyHistoryShrinksToAFewAnswersThatAreAllNeeded() {
    List<Integer> sizes = new ArrayList<>();
    for (int seed = 0; seed < 20; seed++) {
      List<Operation> history = large(seed, 0.02);
      assertEquals(NOT_LINEARIZABLE, Search.judge(history), "seed " + seed);
      List<Operation> core = CounterExample.of(history).core();
      assertEquals(NOT_LINEARIZABLE, Search.judge(Excerpt.around(core, history)), "seed " + seed);
      for (Operation dropped : core) {
        List<Operation> fewer = core.stream().filter(op -> !op.equals(dropped)).toList();
        assertTrue(Search.judge(Excerpt.around(fewer, history)) != NOT_LINEARIZABLE);
      }
      sizes.add(core.size());
    }
    assertTrue(sizes.stream().allMatch(size -> size <= 8), sizes.toString());
  }

  @Test
  void aStaleReadIsShownWithTheWriteThatItMissedAndTheOneThatItSaw() {
    Operation old = put(7, Answer.written(1), 10);
    Operation missed = put(8, Answer.written(2), 20);
    Operation stale = get(Answer.found(7, 1), 30);

    assertEquals(
        new CounterExample(List.of(missed, stale), 0, List.of(old)),
        CounterExample.of(List.of(NEW_KEY, old, missed, stale, get(Answer.found(8, 2), 40))));
  }

  @Test
  void anUnknownWriteMayTakeEffectLateButOnlyOnce() {
    List<Operation> history =
        new ArrayList<>(
            List.of(
                NEW_KEY,
                put(7, Answer.UNKNOWN, 10),
                put(8, Answer.written(1), 20),
                get(Answer.found(7, 2), 30)));
    assertEquals(LINEARIZABLE, Search.judge(history));
    history.add(get(Answer.found(7, 3), 40));
    assertEquals(NOT_LINEARIZABLE, Search.judge(history));
  }

  @Test
  void aWriteThatFailedMustNotBeSeen() {
    assertEquals(
        NOT_LINEARIZABLE,
        Search.judge(List.of(NEW_KEY, put(7, Answer.FAILED, 10), get(Answer.found(7, 1), 20))));
  }

  @Test
  void aTailStillNoticesALostWrite() {
    List<Operation> history = new ArrayList<>(List.of(NEW_KEY));
    for (int i = 1; i <= 100; i++) {
      history.add(put(i, Answer.written(i), 20L * i));
      history.add(get(Answer.found(i, i), 20L * i + 10));
    }
    List<Operation> tail = new ArrayList<>(Excerpt.tail(history));
    assertTrue(tail.size() < 10, tail.toString());
    tail.add(get(Answer.found(99, 99), 5000));
    assertEquals(NOT_LINEARIZABLE, Search.judge(tail));
  }

  @Test
  void aSearchThatReachesItsLimitSaysSo() {
    List<Operation> history = new ArrayList<>(List.of(NEW_KEY, get(Answer.found(-1, 1), 100)));
    for (int i = 0; i < 30; i++) {
      Request increment = new Request(Kind.INCREMENT, 1L << i, 0);
      history.add(new Operation("c", increment, Answer.UNKNOWN, i, i));
    }
    assertEquals(Verdict.UNDECIDED, Search.judge(history, 10_000));
  }

  private static List<Operation> small(int seed, double faultyShare) {
    Histories histories = new Histories(seed);
    histories.values = seed % 2 == 0 ? 3 : 1000;
    histories.overlapTicks = 5 + seed % 30;
    histories.unknownShare = 0.2;
    histories.faultyShare = faultyShare;
    return histories.generate(9);
  }

  private static List<Operation> large(int seed, double faultyShare) {
    Histories histories = new Histories(seed);
    histories.slowShare = 0.002;
    histories.unknownShare = 0.015;
    histories.faultyShare = faultyShare;
    return histories.generate(1000);
  }

  private static Operation put(long value, Answer answer, long start) {
    return new Operation("c", new Request(Kind.PUT, value, 0), answer, start, start + 5);
  }

  private static Operation get(Answer answer, long start) {
    return new Operation("c", Request.GET, answer, start, start + 5);
  }
}
