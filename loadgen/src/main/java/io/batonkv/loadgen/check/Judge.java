package io.batonkv.loadgen.check;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Comparator.comparingLong;
import static java.util.Objects.requireNonNull;

import io.batonkv.loadgen.check.ObservedReply.Outcome;
import java.io.BufferedWriter;
import java.io.IOException;
import java.io.OutputStreamWriter;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.zip.GZIPOutputStream;
import org.jspecify.annotations.Nullable;

/**
 * Takes each key's history when its use ends, writes it to a file, judges it, and keeps only the
 * tail that the last reads need.
 */
final class Judge implements AutoCloseable {
  /** One fault of a store spoils many keys in the same way. */
  private static final int MAX_EXAMPLES = 2;

  private final CheckLog checkLog;
  private final Writer file;
  private final @Nullable JsonHistory export;
  private final Map<CheckKey, List<HistoryOperation>> tails = new LinkedHashMap<>();
  private final Map<Outcome, Long> reads = new EnumMap<>(Outcome.class);
  private final Map<Outcome, Long> writes = new EnumMap<>(Outcome.class);
  private int wrongKeys;

  Judge(Path historyFile, @Nullable JsonHistory export, CheckLog checkLog) throws IOException {
    this.export = export;
    this.checkLog = checkLog;
    file =
        new BufferedWriter(
            new OutputStreamWriter(
                new GZIPOutputStream(Files.newOutputStream(historyFile)), UTF_8));
  }

  /** The history begins with {@link HistoryOperation#newKey}. */
  synchronized void judge(CheckKey key, List<HistoryOperation> history) {
    record(key, history.subList(1, history.size()));
    tails.put(key, Excerpt.tail(history));
    decide(key, history);
  }

  synchronized void judgeLastReads(CheckKey key, List<HistoryOperation> lastReads) {
    record(key, lastReads);
    List<HistoryOperation> history = new ArrayList<>(requireNonNull(tails.get(key)));
    history.addAll(lastReads);
    decide(key, history);
  }

  synchronized List<CheckKey> keys() {
    return List.copyOf(tails.keySet());
  }

  synchronized int wrongKeys() {
    return wrongKeys;
  }

  synchronized long reads(Outcome outcome) {
    return reads.getOrDefault(outcome, 0L);
  }

  synchronized long writes(Outcome outcome) {
    return writes.getOrDefault(outcome, 0L);
  }

  @Override
  public synchronized void close() throws IOException {
    file.close();
  }

  private void record(CheckKey key, List<HistoryOperation> operations) {
    try {
      for (HistoryOperation op :
          operations.stream().sorted(comparingLong(HistoryOperation::startNs)).toList()) {
        Map<Outcome, Long> counts =
            op.request().kind() == ObservedRequest.Kind.GET ? reads : writes;
        counts.merge(op.answer().outcome(), 1L, Long::sum);
        file.append(key + " " + op + "\n");
        if (export != null) {
          export.add(key, op);
        }
      }
    } catch (IOException e) {
      checkLog.fail("The history could not be written: " + e.getMessage());
    }
  }

  private void decide(CheckKey key, List<HistoryOperation> history) {
    Verdict verdict = LinearizabilitySearch.judge(history);
    if (verdict == Verdict.UNDECIDED) {
      checkLog.fail("The search gave up on " + key + ", which may or may not be linearizable.");
    } else if (verdict == Verdict.NOT_LINEARIZABLE && ++wrongKeys <= MAX_EXAMPLES) {
      checkLog.fail(describe(key, CounterExample.of(history)));
    }
  }

  private String describe(CheckKey key, CounterExample example) {
    StringBuilder text = new StringBuilder();
    text.append(key + ", of shard " + key.shard() + ", is not linearizable.");
    list(text, " No order explains these answers (start and end in seconds):", example.core());
    if (example.otherWrites() > 0) {
      text.append("\nOther writes that may fall among them, and cannot explain them: ");
      text.append(example.otherWrites());
    }
    list(text, "\nWhat was read had been written by:", example.sources());
    list(text, "\nAround that time:", checkLog.eventsAround(example.startNs(), example.endNs()));
    return text.toString();
  }

  static void list(StringBuilder text, String heading, List<?> lines) {
    if (!lines.isEmpty()) {
      text.append(heading);
      lines.forEach(line -> text.append('\n').append(line));
    }
  }
}
