package io.batonkv.loadgen.chart;

import io.batonkv.loadgen.report.Dimension;
import io.batonkv.loadgen.report.Figure;
import io.batonkv.loadgen.report.Result;
import io.batonkv.loadgen.report.SweepTable;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;

/** Results as one page that needs no other file. */
public final class HtmlReport {
  private static final String HEAD =
      """
      <!DOCTYPE html>
      <html lang="en">
      <head>
      <meta charset="utf-8">
      <meta name="viewport" content="width=device-width, initial-scale=1">
      <title>Baton load report</title>
      <style>
      body { font: 15px/1.5 system-ui, Helvetica, Arial, sans-serif; color: #1f2328;
        background: #fff; max-width: 962px; margin: 2em auto; padding: 0 1em }
      h2 { margin: 1.6em 0 .3em }
      p, li { overflow-wrap: anywhere }
      svg { display: block; max-width: 100%; height: auto; margin: 1em 0;
        border: 1px solid #d1d9e0; border-radius: 6px }
      .wide { overflow-x: auto }
      table { border-collapse: collapse; width: 100%; font-size: 13px;
        font-variant-numeric: tabular-nums }
      th, td { padding: .3em .5em; text-align: right; white-space: nowrap }
      th { border-bottom: 1px solid #59636e }
      tbody tr:nth-child(even) { background: #f6f8fa }
      .failed { color: #b42318 }
      </style>
      </head>
      <body>
      <h1>Baton load report</h1>
      """;

  private final StringBuilder page = new StringBuilder(HEAD);
  private final List<Result> results;

  private HtmlReport(List<Result> results) {
    this.results = results;
  }

  /** There must be a result. Each failure is a line about a point that has none. */
  public static String of(List<Result> results, List<String> failures) {
    HtmlReport report = new HtmlReport(results);
    report.addSummary(failures);
    Axis main = Axis.chosenFor(results);
    report.addCharts(main, results);
    if (main != Axis.MAX_WAIT && Dimension.MAX_WAIT.variesIn(results)) {
      // The wait matters most where the links are most.
      int most = results.stream().mapToInt(result -> result.setup().clients()).max().orElseThrow();
      report.addCharts(
          Axis.MAX_WAIT,
          results.stream().filter(result -> result.setup().clients() == most).toList());
    }
    report.addTimelines();
    report.addTable();
    return report.page.append("</body>\n</html>\n").toString();
  }

  private void addSummary(List<String> failures) {
    Figure figure = results.get(0).setup().figure();
    page.append("<p>These figures are <strong>")
        .append(figure.label())
        .append("</strong> (")
        .append(figure.meaning())
        .append("). ");
    page.append("Turns buy throughput with tail latency, so read the two together.</p>\n");
    for (String failure : failures) {
      page.append("<p class=\"failed\">").append(Svg.escape(failure)).append("</p>\n");
    }
    if (results.stream().anyMatch(result -> result.faults().any())) {
      page.append("<p class=\"failed\">Some operations failed; the table counts them.</p>\n");
    }
  }

  private void addCharts(Axis axis, List<Result> shown) {
    add("h2", axis.dimension.variesIn(shown) ? "Against " + axis.dimension.title() : "Speed");
    page.append(
        Chart.of(
            "Throughput and latency",
            shown,
            axis,
            List.of(Metric.THROUGHPUT, Metric.P999, Metric.P50, Metric.P99)));
    boolean hasCache = shown.get(0).cache() != null;
    page.append(
        Chart.of(
            "Pressure on the cache",
            shown,
            axis,
            hasCache ? List.of(Metric.MISS_RATIO, Metric.LINKS) : List.of(Metric.LINKS)));
    if (!hasCache) {
      add("p", "A real NIC's misses are not counted here. --replay-cache estimates them.");
    }
  }

  /** One for each schedule, from its run with the most clients. */
  private void addTimelines() {
    add("h2", "Timeline of turns");
    List<Result> withTurns =
        results.stream().filter(result -> !result.turns().timeline().isEmpty()).toList();
    add(
        "p",
        withTurns.isEmpty()
            ? "No link took turns: every link was free to post throughout."
            : "Each stroke is one link's turn. The strokes that a vertical line crosses are the links active at that moment.");
    for (List<Result> runs : Series.group(withTurns, List.of(Dimension.SCHEDULE)).values()) {
      page.append(
          Timeline.of(
              Collections.max(
                  runs,
                  Comparator.comparingInt((Result run) -> run.setup().clients())
                      .thenComparingLong(run -> run.setup().maxWaitNs()))));
    }
  }

  private void addTable() {
    add("h2", "Every point, " + results.get(0).setup().figure().label());
    add("p", SweepTable.common(results));
    List<List<String>> rows = SweepTable.rows(results);
    page.append("<div class=\"wide\"><table>\n<thead>\n");
    addRow("th", rows.get(0));
    page.append("</thead>\n<tbody>\n");
    rows.subList(1, rows.size()).forEach(row -> addRow("td", row));
    page.append("</tbody>\n</table></div>\n");
  }

  private void addRow(String tag, List<String> cells) {
    page.append("<tr>");
    cells.forEach(cell -> add(tag, cell));
    page.append("</tr>\n");
  }

  private void add(String tag, String text) {
    page.append("<%s>%s</%1$s>\n".formatted(tag, Svg.escape(text)));
  }
}
