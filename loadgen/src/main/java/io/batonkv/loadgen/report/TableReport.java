package io.batonkv.loadgen.report;

import io.batonkv.server.cli.support.Printable;
import io.batonkv.server.cli.support.Sizes;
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
    report.addGets(result.gets());
    if (result.modelled() != null) {
      report.addModel(result.modelled());
    }
    report.addFaults(result.faults(), result.setup().verified());
    return report.table.toString();
  }

  private void addSetup(Result.Setup setup, boolean closedLoop) {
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
            + " at depth "
            + count(setup.depth())
            + (closedLoop ? ", closed loop" : ", open loop"));
    row("schedule", setup.schedule());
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

  private void addModel(Result.Modelled model) {
    row(
        "NIC",
        String.format(
            Locale.ROOT,
            "%s, modelled: %.1f%% of the node's operations missed its cache",
            model.nic(),
            100 * model.missRatio()));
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

  /** In the unit that leaves few digits. */
  public static String time(double micros) {
    if (micros < 1e3) {
      return String.format(Locale.ROOT, "%.1f us", micros);
    }
    return micros < 1e6
        ? String.format(Locale.ROOT, "%.2f ms", micros / 1e3)
        : String.format(Locale.ROOT, "%.2f s", micros / 1e6);
  }

  private static String example(@Nullable String first) {
    return first == null ? "" : ", such as: " + first;
  }

  private static String count(long count) {
    return String.format(Locale.ROOT, "%,d", count);
  }

  private void row(String name, String value) {
    table.append(String.format(Locale.ROOT, "%-12s%s\n", name, Printable.text(value)));
  }
}
