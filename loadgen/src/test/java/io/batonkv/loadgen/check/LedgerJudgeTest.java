package io.batonkv.loadgen.check;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.loadgen.check.ObservedReply.Outcome;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.Writer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The judges of transactions, watches and ranges, on small histories with one anomaly each. */
class LedgerJudgeTest {
  private static final String WATCHED =
      "0-1 > a1 b1; 2-3 a1 > a-; 4-5 a- b1 > a2 b2; 6-7 b2 > b3 ?; 8-9 > a4 !";

  /**
   * A call is its start and end, its reads, and after {@code >} its writes. {@code a1} is the value
   * 1 in key a, and {@code a-} its absence. {@code ?} marks an unknown outcome, and {@code !} a
   * failure. The last column replaces the last call with one that is right.
   */
  @ParameterizedTest(name = "{0}")
  @CsvSource({
    "lost update, 3, 0-1 > a1; 2-5 a1 > a2, 2-5 a1 > a3, 2-5 a2 > a3",
    "write skew, 3, 0-1 > a1 b1; 2-5 a1 b1 > a2, 2-5 a1 b1 > b3, 2-5 a2 b1 > b3",
    "write skew on absent keys, 2, 2-5 a- > b1, 2-5 b- > a2, 2-5 b1 > a2",
    "half a transaction, 2, 0-9 > a1 b1, 2-3 a1 b-, 2-3 a1 b1",
    "stale read, 3, 0-1 > a1; 2-3 > a2, 4-5 a1, 3-5 a1",
    "read from the future, 2, 4-5 > a1, 0-1 a1, 0-4 a1",
    "read of a failed write, 1, 0-1 > a1 !, 2-3 a1, 2-3 a-",
    "long fork, 4, 0-9 > a1; 0-9 > b2; 0-9 a1 b-, 0-9 a- b2, 0-9 a1 b2",
    "order against real time, 3, 1-2 > a1; 3-4 > b2, 0-9 a- b2, 0-9 a1 b-",
    "key that came and went, 4, 0-1 > a1 b1; 2-3 a1 > a- b2; 4-5 a- > a3 b3, 0-9 a- b3, 0-9 a- b2",
    "key that came back, 3, 0-1 > a1; 2-3 a1 > a-, 4-5 a1, 4-5 a-",
    "half an unknown transaction, 3, 0-1 > a1 b1 ?; 4-5 a1, 6-7 b-, 6-7 b1",
    "unknown write that came twice, 4, 0-1 > a1 ?; 2-3 a1; 4-5 > a2, 6-7 a1, 6-7 a2"
  })
  void anAnomalyIsFoundAndReduced(
      String name, int most, String before, String wrong, String right) {
    String unrelated = "0-2 > h7; 1-4 h7 > i8; 5-6 h7 i8; ";
    assertEquals(Verdict.LINEARIZABLE, judge(parse(unrelated + before + "; " + right)));
    List<LedgerCall> history = parse(unrelated + before + "; " + wrong);
    assertEquals(Verdict.NOT_LINEARIZABLE, judge(history));
    List<LedgerCall> example = SerialExample.of(history);
    assertEquals(Verdict.NOT_LINEARIZABLE, judge(example));
    assertTrue(example.size() <= most, example::toString);
  }

  @Test
  void theSearchAgreesWithTryingEveryOrder() {
    int wrong = 0;
    for (int seed = 0; seed < 1000; seed++) {
      List<LedgerCall> history = generate(new SplittableRandom(seed), 6, 0.2);
      boolean right = hasOrder(history, Map.of());
      assertEquals(
          right ? Verdict.LINEARIZABLE : Verdict.NOT_LINEARIZABLE, judge(history), "seed " + seed);
      wrong += right ? 0 : 1;
    }
    assertTrue(wrong > 100 && wrong < 900, wrong + " were wrong");
  }

  @Test
  void aLongHistoryIsDecidedAndOneStaleReadInItIsReducedToAFewCalls() {
    List<LedgerCall> history = generate(new SplittableRandom(1), 600, 0);
    assertEquals(Verdict.LINEARIZABLE, judge(history));
    LedgerCall early =
        history.stream()
            .skip(300)
            .filter(
                call ->
                    call.isDone()
                        && call.writes().stream().anyMatch(write -> !write.value().isAbsent()))
            .findFirst()
            .orElseThrow();
    history.add(new LedgerCall("c", "audit", Outcome.YES, 4000, 4001, early.writes(), List.of()));
    assertEquals(Verdict.NOT_LINEARIZABLE, judge(history));
    List<LedgerCall> example = SerialExample.of(history);
    assertTrue(example.size() <= 4, example::toString);
  }

  @ParameterizedTest
  @CsvSource({
    "a1 b1 a- a2 b2, ",
    "b1 b2 b3 a1 a- a2, ",
    "a1 b1 a- a2, missed b=2",
    "a1 b1 a2 b2, missed a=absent",
    "a1 b1 b1 a- a2 b2, repeated",
    "a1 b1 a- a- a2 b2, which no call can have deleted",
    "a1 b2 b1 a- a2, did not give what was read just before b=2",
    "a1 b1 a- a2 b2 a4, 'a=4, which no call can have committed'"
  })
  void aWatchMustGiveEachCommittedChangeOnceAndInOrder(String given, String complaint) {
    List<LedgerAccess> changes = new ArrayList<>();
    for (String word : given.split(" ", -1)) {
      changes.add(new LedgerAccess(access(word).key(), access(word).value(), changes.size() + 1));
    }
    String found = WatchAudit.judge(changes, parse(WATCHED)).orElse("");
    assertTrue(complaint == null ? found.isEmpty() : found.contains(complaint), found);
  }

  @Test
  void aRangeReadsAsAbsentWhatItPassedOverAndMustKeepItsOrderBoundsAndLimit() {
    List<LedgerKey> due = LedgerKey.allOf(0).subList(0, 4);
    assertEquals(accesses("a- b1 c2 d-"), RangeProbe.readsOf(due, accesses("b1 c2"), 3));
    assertEquals(accesses("a- b1 c2"), RangeProbe.readsOf(due, accesses("b1 c2"), 2));
    for (String wrong : List.of("c2 b1", "b1 b1", "b1 e2", "a1 b1 c1")) {
      assertNull(RangeProbe.readsOf(due, accesses(wrong), 2), wrong);
    }
  }

  @Test
  void aLedgerWaitsForABackupThatBeganBeforeItWasClosed(@TempDir Path directory)
      throws IOException {
    CheckLog log = new CheckLog(new PrintWriter(Writer.nullWriter()), Duration.ZERO);
    try (LedgerJudge judge = new LedgerJudge(directory.resolve("ledgers.gz"), log)) {
      long backup = judge.beginSurvey();
      LedgerCall closing = parse("0-1 a- b- > a1 b1").get(0);
      judge.add(judge.retire(), closing);
      for (LedgerAccess write : closing.writes()) {
        assertFalse(judge.closeNext(closing));
        judge.addChange(new LedgerAccess(write.key(), write.value(), 1));
      }
      assertTrue(judge.closeNext(closing));
      judge.judgeClosed();
      judge.addReads(parse("0-2 a1 b-").get(0));
      judge.endSurvey(backup);
      assertEquals(List.of(), log.findings());
      judge.judgeClosed();
      judge.addReads(parse((Long.MAX_VALUE - 1) + "-" + Long.MAX_VALUE + " a-").get(0));
      assertTrue(
          log.findings().get(0).contains("call read [a=1, b=absent]"), log.findings()::toString);
      assertTrue(log.findings().get(1).contains("did not see its last values"));
    }
  }

  private static Verdict judge(List<LedgerCall> history) {
    return SerialSearch.judge(history, SerialSearch.MAX_POINTS);
  }

  /** One call takes effect every ten ticks. A faulty one reads an earlier state. */
  private static List<LedgerCall> generate(SplittableRandom random, int calls, double faultyShare) {
    List<LedgerCall> history = new ArrayList<>();
    List<Map<LedgerKey, LedgerValue>> states = new ArrayList<>(List.of(Map.of()));
    for (int i = 0; i < calls; i++) {
      Map<LedgerKey, LedgerValue> seen =
          states.get(random.nextDouble() < faultyShare ? random.nextInt(i + 1) : i);
      List<LedgerAccess> reads = new ArrayList<>();
      List<LedgerAccess> writes = new ArrayList<>();
      for (LedgerKey key : LedgerKey.allOf(0).subList(0, 3)) {
        if (random.nextInt(4) > 0) {
          reads.add(new LedgerAccess(key, seen.getOrDefault(key, LedgerValue.ABSENT), 0));
        }
        if (random.nextInt(3) == 0) {
          writes.add(access(key.letter() + (random.nextInt(3) == 0 ? "-" : "" + i)));
        }
      }
      boolean unknown = random.nextInt(calls) < 2;
      long startNs = 10L * i - random.nextInt(30);
      long endNs = unknown ? startNs : 10L * i + random.nextInt(30);
      history.add(
          new LedgerCall(
              "c", "call", unknown ? Outcome.UNKNOWN : Outcome.YES, startNs, endNs, reads, writes));
      states.add(after(states.get(i), unknown && random.nextBoolean() ? List.of() : writes));
    }
    return history;
  }

  private static boolean hasOrder(List<LedgerCall> left, Map<LedgerKey, LedgerValue> state) {
    for (int i = 0; i < left.size(); i++) {
      List<LedgerCall> rest = new ArrayList<>(left);
      LedgerCall next = rest.remove(i);
      if (rest.stream().noneMatch(call -> call.isDone() && call.endNs() < next.startNs())
          && next.reads().stream()
              .allMatch(
                  read -> read.value().equals(state.getOrDefault(read.key(), LedgerValue.ABSENT)))
          && hasOrder(rest, after(state, next.writes()))) {
        return true;
      }
    }
    return left.stream().noneMatch(LedgerCall::isDone);
  }

  private static Map<LedgerKey, LedgerValue> after(
      Map<LedgerKey, LedgerValue> state, List<LedgerAccess> writes) {
    Map<LedgerKey, LedgerValue> next = new HashMap<>(state);
    writes.forEach(write -> next.put(write.key(), write.value()));
    return next;
  }

  private static List<LedgerCall> parse(String history) {
    List<LedgerCall> calls = new ArrayList<>();
    for (String text : history.split("; ", -1)) {
      Matcher call = Pattern.compile("(\\d+)-(\\d+)([^>]*)>?([^?!]*)(.?)").matcher(text);
      assertTrue(call.matches(), text);
      Outcome outcome =
          Map.of("", Outcome.YES, "?", Outcome.UNKNOWN, "!", Outcome.FAILED).get(call.group(5));
      calls.add(
          new LedgerCall(
              "c",
              "call",
              outcome,
              Long.parseLong(call.group(1)),
              Long.parseLong(call.group(2)),
              accesses(call.group(3)),
              accesses(call.group(4))));
    }
    return calls;
  }

  private static List<LedgerAccess> accesses(String words) {
    return Stream.of(words.split(" ", -1))
        .filter(word -> !word.isEmpty())
        .map(LedgerJudgeTest::access)
        .toList();
  }

  private static LedgerAccess access(String word) {
    LedgerValue value =
        word.endsWith("-") ? LedgerValue.ABSENT : new LedgerValue(word.substring(1), 0);
    return new LedgerAccess(new LedgerKey(0, word.charAt(0) - 'a'), value, 0);
  }
}
