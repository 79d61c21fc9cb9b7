package io.batonkv.loadgen.check;

import static io.batonkv.loadgen.report.Units.count;
import static java.util.stream.Collectors.joining;

import io.batonkv.loadgen.check.LedgerJudge.Tally;
import io.batonkv.loadgen.check.ObservedReply.Outcome;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The text that a check ends with. */
final class CheckSummary {
  private final StringBuilder text = new StringBuilder();

  private CheckSummary() {}

  /** There is no nemesis if the cluster never formed. */
  static String of(
      CheckSettings settings,
      long elapsedNs,
      List<String> findings,
      @Nullable Nemesis nemesis,
      Judge judge,
      LedgerJudge ledgers,
      long respAnswers,
      Evidence evidence) {
    CheckSummary summary = new CheckSummary();
    long seconds = elapsedNs / 1_000_000_000;
    summary.row(
        "run", "seed " + settings.seed() + ", " + settings.fabric() + ", " + seconds + " s");
    if (nemesis != null) {
      summary.faults(nemesis);
    }
    summary.operations(judge);
    if (settings.resp()) {
      summary.row("resp", count(respAnswers) + " of those calls were answered by a Redis port");
    }
    summary.ledgers(ledgers);
    if (evidence.isKept()) {
      summary.row("evidence", evidence.directory().toString());
    }
    findings.forEach(finding -> summary.text.append('\n').append(finding).append('\n'));
    return summary.text + (findings.isEmpty() ? "\nPASSED\n" : "\nFAILED\n");
  }

  private void faults(Nemesis nemesis) {
    String kinds =
        nemesis.counts.entrySet().stream()
            .map(kind -> kind.getValue() + " " + kind.getKey())
            .collect(joining(", "));
    row(
        "faults",
        kinds.isEmpty() ? "none" : kinds + "; " + nemesis.overlaps + " on top of another");
    if (nemesis.primariesPaused > 0) {
      row("paused", count(nemesis.readsOfPaused) + " GETs were READ from a paused primary");
    }
  }

  private void operations(Judge judge) {
    row(
        "reads",
        count(judge.reads(Outcome.YES)) + " found",
        count(judge.reads(Outcome.NO)) + " absent",
        count(judge.reads(Outcome.FAILED) + judge.reads(Outcome.UNKNOWN)) + " failed");
    row(
        "writes",
        count(judge.writes(Outcome.YES)) + " done",
        count(judge.writes(Outcome.NO)) + " with a condition unmet",
        count(judge.writes(Outcome.FAILED)) + " failed",
        count(judge.writes(Outcome.UNKNOWN)) + " unknown");
    row(
        "keys",
        count(judge.keys().size()) + " judged",
        count(judge.wrongKeys()) + " not linearizable");
  }

  private void ledgers(LedgerJudge judge) {
    Function<Tally, String> total = tally -> count(judge.total(tally));
    row(
        "ledgers",
        total.apply(Tally.LEDGERS) + " judged",
        total.apply(Tally.COMMITTED) + " transactions that wrote",
        total.apply(Tally.READ_ONLY) + " that only read",
        total.apply(Tally.PLAIN) + " plain calls",
        total.apply(Tally.FAILED) + " failed",
        total.apply(Tally.UNKNOWN) + " unknown");
    row("clients", total.apply(Tally.CLIENTS_KILLED) + " killed in a transaction");
    row("ranges", total.apply(Tally.RANGES) + " read");
    row(
        "watch",
        total.apply(Tally.CHANGES) + " changes",
        total.apply(Tally.WATCHES_RESUMED) + " times resumed by a new client");
    row(
        "backups",
        total.apply(Tally.BACKUPS) + " restored",
        total.apply(Tally.BACKUPS_FAILED) + " failed under a fault");
  }

  private void row(String name, String... parts) {
    text.append(String.format(Locale.ROOT, "%-10s%s\n", name, String.join(", ", parts)));
  }
}
