package io.batonkv.loadgen.report;

import java.util.Collections;
import java.util.Comparator;
import java.util.List;

/** Results as one page that needs no other file. */
public final class HtmlReport {
  private final HtmlPage page = new HtmlPage("Baton load report");
  private final List<Result> results;

  private HtmlReport(List<Result> results) {
    this.results = results;
  }

  /** There must be a result. Each failure is a line about a point that has none. */
  public static String of(List<Result> results, List<String> failures) {
    HtmlReport report = new HtmlReport(results);
    report.addSummary(failures);
    Dimension main = Dimension.axisFor(results);
    report.addCharts(main, results);
    if (main != Dimension.MAX_WAIT && Dimension.MAX_WAIT.variesIn(results)) {
      // The wait matters most where the links are most.
      int most = results.stream().mapToInt(result -> result.setup().clients()).max().orElseThrow();
      report.addCharts(
          Dimension.MAX_WAIT,
          results.stream().filter(result -> result.setup().clients() == most).toList());
    }
    report.addTimelines();
    report.addTable();
    return report.page.finish();
  }

  private void addSummary(List<String> failures) {
    Figure figure = Figure.of(results);
    page.addMarkup(
        "<p>These figures are <strong>%s</strong> (%s). Turns buy throughput with tail latency, so read the two together.</p>\n"
            .formatted(figure.label(), figure.meaning()));
    results.get(0).provenance().forEach(line -> page.add("p", line));
    failures.forEach(page::addFailure);
    if (results.stream().anyMatch(result -> result.faults().any())) {
      page.addFailure("Some operations failed; the table counts them.");
    }
  }

  private void addCharts(Dimension axis, List<Result> shown) {
    page.add("h2", axis.variesIn(shown) ? "Against " + axis.title() : "Speed");
    page.addMarkup(
        Chart.of(
            "Throughput and latency",
            shown,
            axis,
            List.of(Metric.THROUGHPUT, Metric.P999, Metric.P50, Metric.P99)));
    boolean hasCache = shown.get(0).cache() != null;
    page.addMarkup(
        Chart.of(
            "Pressure on the cache",
            shown,
            axis,
            hasCache ? List.of(Metric.MISS_RATIO, Metric.LINKS) : List.of(Metric.LINKS)));
    if (!hasCache) {
      page.add("p", "A real NIC's misses are not counted here. --replay-cache estimates them.");
    }
  }

  /** One for each schedule, from its run with the most clients. */
  private void addTimelines() {
    page.add("h2", "Timeline of turns");
    List<Result> withTurns =
        results.stream().filter(result -> !result.turns().timeline().isEmpty()).toList();
    page.add(
        "p",
        withTurns.isEmpty()
            ? "No link took turns: every link was free to post throughout."
            : "Each stroke is one link's turn. The strokes that a vertical line crosses are the links active at that moment.");
    for (List<Result> runs : Series.group(withTurns, List.of(Dimension.SCHEDULE)).values()) {
      page.addMarkup(
          TurnTimeline.of(
              Collections.max(
                  runs,
                  Comparator.comparingInt((Result run) -> run.setup().clients())
                      .thenComparingLong(run -> run.setup().maxWaitNs()))));
    }
  }

  private void addTable() {
    page.add("h2", "Every point, " + Figure.of(results).label());
    page.add("p", SweepTable.common(results));
    page.addTable(SweepTable.rows(results));
  }
}
