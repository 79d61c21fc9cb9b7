package io.batonkv.loadgen.check;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Comparator.comparingLong;

import io.batonkv.loadgen.check.Ledger.State;
import java.io.BufferedWriter;
import java.io.IOException;
import java.io.OutputStreamWriter;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.zip.GZIPOutputStream;

/**
 * Keeps the ledgers, takes all that is seen of them, and judges each once nothing more can be added
 * to its history. Any thread may use it.
 */
final class LedgerJudge implements AutoCloseable {
  /** What is counted for the summary. */
  enum Tally {
    COMMITTED,
    READ_ONLY,
    PLAIN,
    FAILED,
    UNKNOWN,
    CLIENTS_KILLED,
    RANGES,
    BACKUPS,
    BACKUPS_FAILED,
    CHANGES,
    WATCHES_RESUMED,
    LEDGERS
  }

  private final CheckLog checkLog;
  private final Writer file;
  private final List<Ledger> ledgers = new ArrayList<>(List.of(new Ledger(0)));
  private final Map<Tally, Long> tallies = new EnumMap<>(Tally.class);

  /** When each range or backup that is under way began. */
  private final List<Long> surveysSinceNs = new ArrayList<>();

  private int closed;
  private int judged;

  LedgerJudge(Path historyFile, CheckLog checkLog) throws IOException {
    this.checkLog = checkLog;
    file =
        new BufferedWriter(
            new OutputStreamWriter(
                new GZIPOutputStream(Files.newOutputStream(historyFile)), UTF_8));
  }

  /** The number of the ledger that is open. */
  synchronized int latest() {
    return ledgers.size() - 1;
  }

  /**
   * Returns the number of the ledger on which a call is to be made, and then given to {@link #end}.
   */
  synchronized int begin() {
    if (ledgers.get(latest()).isFull()) {
      retire();
    }
    ledgers.get(latest()).inFlight++;
    return latest();
  }

  synchronized void end(int ledger, LedgerCall call) {
    ledgers.get(ledger).inFlight--;
    add(ledger, call);
  }

  synchronized void add(int ledger, LedgerCall call) {
    ledgers.get(ledger).add(call);
  }

  /** Opens the next ledger, and returns the number of the one that was open. */
  synchronized int retire() {
    ledgers.get(latest()).state = State.RETIRED;
    ledgers.add(new Ledger(ledgers.size()));
    return latest() - 1;
  }

  /** How many ledgers are closed, which is also the number of the next to be. */
  synchronized int closed() {
    return closed;
  }

  synchronized boolean canCloseNext() {
    return ledgers.get(closed).state == State.RETIRED && ledgers.get(closed).inFlight == 0;
  }

  /** Returns false if the watch has not yet given all that the call wrote. */
  synchronized boolean closeNext(LedgerCall closing) {
    boolean done = ledgers.get(closed).closeWith(closing, checkLog.nowNs());
    closed += done ? 1 : 0;
    return done;
  }

  synchronized void addChange(LedgerAccess change) {
    count(Tally.CHANGES);
    Ledger ledger = ledgers.get(change.key().ledger());
    if (ledger.state != State.JUDGED) {
      ledger.changes.add(change);
    } else if (!ledger.takeLate(change)) {
      checkLog.fail(
          "The watch of "
              + change.key()
              + " is wrong. It gave "
              + change
              + " after that key's last change.");
    }
  }

  /**
   * No ledger that is still in use is judged until {@link #endSurvey} is given the time returned.
   */
  synchronized long beginSurvey() {
    long nowNs = checkLog.nowNs();
    surveysSinceNs.add(nowNs);
    return nowNs;
  }

  synchronized void endSurvey(long startNs) {
    surveysSinceNs.remove(Long.valueOf(startNs));
  }

  /** Takes reads of one ledger, which may have been closed before they began. */
  synchronized void addReads(LedgerCall call) {
    Ledger ledger = ledgers.get(call.reads().get(0).key().ledger());
    if (call.startNs() <= ledger.closedNs) {
      ledger.add(call);
    } else if (!call.reads().stream().allMatch(ledger::mayEndWith)) {
      checkLog.fail(
          "A read of "
              + ledger
              + " is wrong. It began after the ledger was closed, and did not see its last values:\n"
              + call);
    }
  }

  /** Judges the closed ledgers that no range or backup can add to. */
  synchronized void judgeClosed() throws IOException {
    for (; judged < closed; judged++) {
      Ledger ledger = ledgers.get(judged);
      if (surveysSinceNs.stream().anyMatch(sinceNs -> sinceNs <= ledger.closedNs)) {
        return;
      }
      record(ledger);
      decide(ledger);
      ledger.forgetHistory();
      count(Tally.LEDGERS);
    }
  }

  synchronized void count(Tally tally) {
    tallies.merge(tally, 1L, Long::sum);
  }

  synchronized long total(Tally tally) {
    return tallies.getOrDefault(tally, 0L);
  }

  /** After a failure, some ledgers have not been judged. Their histories are evidence too. */
  @Override
  public synchronized void close() throws IOException {
    try (file) {
      for (Ledger ledger : ledgers.subList(judged, ledgers.size())) {
        record(ledger);
      }
    }
  }

  private void record(Ledger ledger) throws IOException {
    ledger.history.sort(comparingLong(LedgerCall::startNs));
    for (LedgerCall call : ledger.history) {
      file.append(ledger + " " + call + "\n");
    }
    for (LedgerAccess change : ledger.changes) {
      file.append(ledger + " watch gave " + change + ", version " + change.version() + "\n");
    }
  }

  private void decide(Ledger ledger) {
    switch (SerialSearch.judge(ledger.history, SerialSearch.MAX_POINTS)) {
      case LINEARIZABLE ->
          WatchAudit.judge(ledger.changes, ledger.history).ifPresent(checkLog::fail);
      case NOT_LINEARIZABLE -> checkLog.fail(describe(ledger, SerialExample.of(ledger.history)));
      case UNDECIDED ->
          checkLog.fail(
              "The search gave up on " + ledger + ", which may or may not be serializable.");
    }
  }

  private String describe(Ledger ledger, List<LedgerCall> example) {
    StringBuilder text = new StringBuilder(ledger + " is not strictly serializable.");
    Judge.list(
        text,
        " Its keys began absent, and no order explains these parts of calls (start and end in seconds):",
        example);
    if (example.stream().allMatch(call -> call.writes().isEmpty())) {
      text.append("\nNo call that may have taken effect wrote that value.");
    }
    long endNs = example.stream().mapToLong(LedgerCall::endNs).max().orElseThrow();
    Judge.list(text, "\nAround that time:", checkLog.eventsAround(example.get(0).startNs(), endNs));
    return text.toString();
  }
}
