package io.batonkv.loadgen.check;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.loadgen.check.ObservedRequest.Kind;
import io.batonkv.server.config.Json;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class JudgeTest {
  private static final long SECOND = 1_000_000_000;
  private static final CheckKey KEY = new CheckKey(1);

  @TempDir Path directory;
  private final CheckLog timeline =
      new CheckLog(new PrintWriter(Writer.nullWriter()), Duration.ZERO);

  @Test
  void aWriteThatIsGoneAtTheLastReadIsShownWithTheFaultsAroundIt() throws IOException {
    timeline.note("wipe: n2");
    try (Judge judge = judge()) {
      HistoryOperation put =
          at(1000, new ObservedRequest(Kind.PUT, 7, 0), ObservedReply.written(3));
      judge.judge(KEY, List.of(HistoryOperation.newKey(0), put));
      assertEquals(List.of(), timeline.findings());

      judge.judgeLastReads(KEY, List.of(at(2000, ObservedRequest.GET, ObservedReply.NO)));
    }
    String expected =
        "(?s)key-1, of shard \\d+, is not linearizable.*put 7 -> version 3.*get -> absent.*wipe: n2";
    assertTrue(timeline.findings().get(0).matches(expected), timeline.findings().get(0));
  }

  @Test
  void aKeyThatTheSearchGivesUpOnFailsTheCheck() throws IOException {
    List<HistoryOperation> history = new ArrayList<>(List.of(HistoryOperation.newKey(0)));
    for (int i = 0; i < 30; i++) {
      history.add(at(i, new ObservedRequest(Kind.INCREMENT, 1L << i, 0), ObservedReply.UNKNOWN));
    }
    history.add(at(100, ObservedRequest.GET, ObservedReply.found(-1, 1, false)));
    try (Judge judge = judge()) {
      judge.judge(KEY, history);
    }
    assertTrue(timeline.findings().get(0).startsWith("The search gave up on key-1"));
  }

  @Test
  void aTornOrForeignValueIsNoNumber() {
    byte[] value = KEY.value(42);
    assertEquals(42, KEY.numberIn(value));
    assertEquals(ObservedReply.GARBLED, new CheckKey(3).numberIn(value));
    value[value.length - 1]++;
    assertEquals(ObservedReply.GARBLED, KEY.numberIn(value));
  }

  @Test
  void theExportedHistoryIsOneJsonDocumentWithALineForEachCall() throws IOException {
    Path file = directory.resolve("history.json");
    try (JsonHistory export = new JsonHistory(file);
        Judge judge = new Judge(directory.resolve("history.gz"), export, timeline)) {
      ObservedRequest swap = new ObservedRequest(Kind.COMPARE_AND_SET, 8, 3, new TimeToLive(50, 5));
      judge.judge(
          KEY,
          List.of(
              HistoryOperation.newKey(0),
              at(1, swap, ObservedReply.UNKNOWN),
              at(2, ObservedRequest.GET, ObservedReply.found(8, 4, true))));
    }
    String text = Files.readString(file);
    assertEquals(
        """
        {"format":1,"operations":[
        {"key":"key-1","client":"c1","startNs":1000000000,"endNs":1000001000,\
        "call":"compare-and-set","argument":8,"ifVersion":3,"ttlNs":50,"toleranceNs":5,\
        "outcome":"unknown"},
        {"key":"key-1","client":"c1","startNs":2000000000,"endNs":2000001000,\
        "call":"get","outcome":"yes","value":8,"version":4,"expires":true}
        ]}
        """,
        text);
    assertEquals(1, Json.parseObject(text).get("format"));
  }

  private Judge judge() throws IOException {
    return new Judge(directory.resolve("history.gz"), null, timeline);
  }

  private static HistoryOperation at(long seconds, ObservedRequest request, ObservedReply answer) {
    return new HistoryOperation("c1", request, answer, seconds * SECOND, seconds * SECOND + 1000);
  }
}
