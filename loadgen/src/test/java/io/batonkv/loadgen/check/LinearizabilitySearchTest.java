package io.batonkv.loadgen.check;

import static io.batonkv.loadgen.check.Verdict.LINEARIZABLE;
import static io.batonkv.loadgen.check.Verdict.NOT_LINEARIZABLE;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.loadgen.check.ObservedRequest.Kind;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;

class LinearizabilitySearchTest {
  private static final HistoryOperation NEW_KEY = HistoryOperation.newKey(0);

  @Test
  void itAgreesWithBruteForceOnBothVerdicts() {
    int runs = 5_000;
    int linearizable = 0;
    for (int seed = 0; seed < runs; seed++) {
      List<HistoryOperation> history = small(seed, 0.3);
      boolean expected = BruteForce.isLinearizable(history);
      assertEquals(
          expected ? LINEARIZABLE : NOT_LINEARIZABLE,
          LinearizabilitySearch.judge(history),
          "seed " + seed);
      linearizable += expected ? 1 : 0;
    }
    assertTrue(linearizable > runs / 5 && linearizable < runs * 4 / 5, linearizable + " passed");
  }

  @Test
  void everyExcerptOfASoundHistoryIsLinearizable() {
    for (int seed = 0; seed < 10_000; seed++) {
      List<HistoryOperation> history = small(seed, 0);
      SplittableRandom random = new SplittableRandom(seed);
      List<HistoryOperation> kept =
          history.stream().filter(op -> op.isAnswered() && random.nextBoolean()).toList();
      assertEquals(
          LINEARIZABLE, LinearizabilitySearch.judge(Excerpt.around(kept, history)), "seed " + seed);
      assertEquals(
          LINEARIZABLE, LinearizabilitySearch.judge(Excerpt.tail(history)), "seed " + seed);
    }
  }

  @Test
  void aTailIsStillDecidedWhenOneCallSpannedHundreds() {
    List<HistoryOperation> history = new ArrayList<>(List.of(NEW_KEY));
    for (int i = 1; i <= 300; i++) {
      history.add(put(i, ObservedReply.written(i), 100L * i));
      history.add(
          new HistoryOperation(
              "c",
              ObservedRequest.GET,
              ObservedReply.found(i, i, false),
              100L * i + 60,
              100L * i + 70));
    }
    history.add(
        new HistoryOperation(
            "slow", ObservedRequest.GET, ObservedReply.found(1, 1, false), 150, 40_000));
    for (int last : List.of(300, 299)) {
      List<HistoryOperation> tail = new ArrayList<>(Excerpt.tail(history));
      tail.add(
          new HistoryOperation(
              "c", ObservedRequest.GET, ObservedReply.found(last, last, false), 50_000, 50_010));
      assertTrue(tail.size() < 20);
      assertEquals(
          last == 300 ? LINEARIZABLE : NOT_LINEARIZABLE, LinearizabilitySearch.judge(tail));
    }
  }

  @Test
  void longHistoriesWithSlowAndUnknownWritesAreDecided() {
    for (int seed = 0; seed < 30; seed++) {
      assertEquals(LINEARIZABLE, LinearizabilitySearch.judge(large(seed, 0)), "seed " + seed);
    }
  }

  @Test
  void aLongFaultyHistoryShrinksToAFewAnswersThatAreAllNeeded() {
    List<Integer> sizes = new ArrayList<>();
    for (int seed = 0; seed < 20; seed++) {
      List<HistoryOperation> history = large(seed, 0.02);
      assertEquals(NOT_LINEARIZABLE, LinearizabilitySearch.judge(history), "seed " + seed);
      List<HistoryOperation> core = CounterExample.of(history).core();
      assertEquals(
          NOT_LINEARIZABLE,
          LinearizabilitySearch.judge(Excerpt.around(core, history)),
          "seed " + seed);
      for (HistoryOperation dropped : core) {
        List<HistoryOperation> fewer = core.stream().filter(op -> !op.equals(dropped)).toList();
        assertTrue(LinearizabilitySearch.judge(Excerpt.around(fewer, history)) != NOT_LINEARIZABLE);
      }
      sizes.add(core.size());
    }
    assertTrue(sizes.stream().allMatch(size -> size <= 8), sizes.toString());
  }

  @Test
  void aStaleReadIsShownWithTheWriteThatItMissedAndTheOneThatItSaw() {
    HistoryOperation old = put(7, ObservedReply.written(1), 10);
    HistoryOperation missed = put(8, ObservedReply.written(2), 20);
    HistoryOperation stale = get(ObservedReply.found(7, 1, false), 30);

    assertEquals(
        new CounterExample(List.of(missed, stale), 0, List.of(old)),
        CounterExample.of(
            List.of(NEW_KEY, old, missed, stale, get(ObservedReply.found(8, 2, false), 40))));
  }

  @Test
  void anUnknownWriteMayTakeEffectLateButOnlyOnce() {
    List<HistoryOperation> history =
        new ArrayList<>(
            List.of(
                NEW_KEY,
                put(7, ObservedReply.UNKNOWN, 10),
                put(8, ObservedReply.written(1), 20),
                get(ObservedReply.found(7, 2, false), 30)));
    assertEquals(LINEARIZABLE, LinearizabilitySearch.judge(history));
    history.add(get(ObservedReply.found(7, 3, false), 40));
    assertEquals(NOT_LINEARIZABLE, LinearizabilitySearch.judge(history));
  }

  @Test
  void aWriteThatFailedMustNotBeSeen() {
    assertEquals(
        NOT_LINEARIZABLE,
        LinearizabilitySearch.judge(
            List.of(
                NEW_KEY,
                put(7, ObservedReply.FAILED, 10),
                get(ObservedReply.found(7, 1, false), 20))));
  }

  @Test
  void aTailStillNoticesALostWrite() {
    List<HistoryOperation> history = new ArrayList<>(List.of(NEW_KEY));
    for (int i = 1; i <= 100; i++) {
      history.add(put(i, ObservedReply.written(i), 20L * i));
      history.add(get(ObservedReply.found(i, i, false), 20L * i + 10));
    }
    List<HistoryOperation> tail = new ArrayList<>(Excerpt.tail(history));
    assertTrue(tail.size() < 10, tail.toString());
    tail.add(get(ObservedReply.found(99, 99, false), 5000));
    assertEquals(NOT_LINEARIZABLE, LinearizabilitySearch.judge(tail));
  }

  @Test
  void aSearchThatReachesItsLimitSaysSo() {
    List<HistoryOperation> history =
        new ArrayList<>(List.of(NEW_KEY, get(ObservedReply.found(-1, 1, false), 100)));
    for (int i = 0; i < 30; i++) {
      ObservedRequest increment = new ObservedRequest(Kind.INCREMENT, 1L << i, 0);
      history.add(new HistoryOperation("c", increment, ObservedReply.UNKNOWN, i, i));
    }
    assertEquals(Verdict.UNDECIDED, LinearizabilitySearch.judge(history, 10_000));
  }

  private static List<HistoryOperation> small(int seed, double faultyShare) {
    Histories histories = new Histories(seed);
    histories.values = seed % 2 == 0 ? 3 : 1000;
    histories.overlapTicks = 5 + seed % 30;
    histories.unknownShare = 0.2;
    histories.faultyShare = faultyShare;
    return histories.generate(9);
  }

  private static List<HistoryOperation> large(int seed, double faultyShare) {
    Histories histories = new Histories(seed);
    histories.slowShare = 0.002;
    histories.unknownShare = 0.015;
    histories.faultyShare = faultyShare;
    if (faultyShare > 0) {
      // A failure is searched in full, which takes minutes with this many unknown touches.
      histories.kinds = List.copyOf(EnumSet.range(Kind.GET, Kind.INCREMENT));
    }
    return histories.generate(1000);
  }

  private static HistoryOperation put(long value, ObservedReply answer, long start) {
    return new HistoryOperation(
        "c", new ObservedRequest(Kind.PUT, value, 0), answer, start, start + 5);
  }

  private static HistoryOperation get(ObservedReply answer, long start) {
    return new HistoryOperation("c", ObservedRequest.GET, answer, start, start + 5);
  }
}
