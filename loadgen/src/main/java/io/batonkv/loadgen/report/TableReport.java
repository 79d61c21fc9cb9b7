package io.batonkv.loadgen.report;

import static io.batonkv.loadgen.report.Units.count;
import static io.batonkv.loadgen.report.Units.time;

import io.batonkv.server.config.Printable;
import io.batonkv.server.config.Sizes;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** A result as a table for people. */
public final class TableReport {
  private final StringBuilder table = new StringBuilder();

  private TableReport() {}

  public static String of(Result result) {
    TableReport report = new TableReport();
    report.addSetup(result.setup(), result.rate() == null);
    report.addSpeed(result);
    if (result.setup().seesLinks()) {
      report.addGets(result.gets());
      if (result.datagramShare() > 0) {
        report.row("datagrams", Units.percent(result.datagramShare()) + " of operations");
      }
      report.addTurns(result.turns());
    } else {
      Result.Gets gets = result.gets();
      report.row("GETs", gets.count() == 0 ? "none" : count(gets.misses()) + " misses");
    }
    if (result.cache() instanceof Result.Modelled model) {
      report.addModel(model);
    } else if (result.cache() instanceof Result.Replayed replay) {
      report.addReplay(replay);
    }
    report.addFaults(result.faults(), result.setup().verified());
    return report.table.toString();
  }

  /** In one line. */
  public static String summary(Result result) {
    return count(Math.round(result.opsPerSecond()))
        + " ops/s, p99.9 "
        + time(result.latency().p999())
        + ", "
        + result.setup().figure().label();
  }

  private void addSetup(Result.Setup setup, boolean closedLoop) {
    boolean baton = setup.target().equals(Result.Setup.BATON);
    if (!baton) {
      row("target", setup.target());
    }
    row("fabric", setup.fabric());
    row("figure", setup.figure().label() + " (" + setup.figure().meaning() + ")");
    row("workload", setup.workload() + ": " + setup.mix());
    row(
        "keys",
        count(setup.keys())
            + ", "
            + setup.distribution()
            + ", values of "
            + Sizes.format(setup.valueBytes()));
    row(
        "clients",
        count(setup.clients())
            + (setup.blocking() ? " blocking" : " at depth " + count(setup.depth()))
            + (setup.thinkNs() == 0
                ? ""
                : ", thinking for " + Units.shortTime((double) setup.thinkNs() / 1e3))
            + (closedLoop ? ", closed loop" : ", open loop"));
    String longest = Units.shortTime((double) setup.maxWaitNs() / 1e3);
    if (baton) {
      row("schedule", setup.schedule() + (setup.maxWaitNs() == 0 ? "" : ", max-wait " + longest));
    }
  }

  private void addSpeed(Result result) {
    row(
        "throughput",
        String.format(
            Locale.ROOT,
            "%,.0f ops/s (%,d in %s)",
            result.opsPerSecond(),
            result.ops(),
            time((double) result.elapsedNs() / 1e3)));
    Result.Rate rate = result.rate();
    if (rate != null) {
      row(
          "rate",
          count(rate.target())
              + " ops/s "
              + (rate.kept()
                  ? "was kept"
                  : "was NOT kept: "
                      + count(rate.unsent())
                      + " operations never started, and latency leaves them out"));
    }
    Latency latency = result.latency();
    row(
        "latency",
        latency.max() == 0
            ? "no operation completed"
            : String.format(
                Locale.ROOT,
                "p50 %s, p99 %s, p99.9 %s, max %s",
                time(latency.p50()),
                time(latency.p99()),
                time(latency.p999()),
                time(latency.max())));
    row("fairness", String.format(Locale.ROOT, "%.3f", result.fairness()));
  }

  private void addGets(Result.Gets gets) {
    row(
        "GETs",
        gets.count() == 0
            ? "none"
            : String.format(
                Locale.ROOT,
                "%.1f%% one-sided, %.2f READs per GET, %,d misses",
                100 * gets.oneSidedShare(),
                gets.readsPerGet(),
                gets.misses()));
  }

  private void addTurns(Turns turns) {
    row("links", count(Math.round(turns.linksPerMilli())) + " post in a millisecond, on average");
    row("window", turns.window() == 0 ? "open" : count(turns.window()));
    Latency waits = turns.waits();
    row(
        "turns",
        turns.count() == 0
            ? "none"
            : "%s, after waits of p50 %s, p99 %s, max %s"
                .formatted(
                    count(turns.count()), time(waits.p50()), time(waits.p99()), time(waits.max())));
  }

  private void addReplay(Result.Replayed replay) {
    row(
        "replay",
        "%s of posts and messages would miss a cache of %s links"
            .formatted(Units.percent(replay.missRatio()), count(replay.entries())));
  }

  private void addModel(Result.Modelled model) {
    row(
        "NIC",
        String.format(
            Locale.ROOT,
            "%s, modelled: %.1f%% of the node's operations missed its cache",
            model.nic(),
            100 * model.missRatio()));
    if (model.rails() > 1) {
      row("rails", count(model.rails()));
    }
    if (model.workers() > 1) {
      row("workers", count(model.workers()));
    }
    row(
        "node CPU",
        model.nodeCpuNs() == 0
            ? "unlimited"
            : count(model.nodeCpuNs()) + " ns for each message and each request");
  }

  private void addFaults(Result.Faults faults, boolean verified) {
    row("errors", count(faults.errors()) + example(faults.firstError()));
    row(
        "verify",
        verified
            ? count(faults.verifyFailures()) + " failures" + example(faults.firstVerifyFailure())
            : "off");
  }

  private static String example(@Nullable String first) {
    return first == null ? "" : ", such as: " + first;
  }

  private void row(String name, String value) {
    table.append(String.format(Locale.ROOT, "%-12s%s\n", name, Printable.text(value)));
  }
}
