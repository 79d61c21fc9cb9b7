package io.batonkv.loadgen.report;

import static java.util.Objects.requireNonNull;

import io.batonkv.server.config.Printable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.StringJoiner;
import java.util.function.Function;
import java.util.stream.Stream;

/** Results side by side, one to a row, with only the columns that have something to say. */
public final class SweepTable {
  private record Column(String title, Function<Result, String> cell) {}

  private SweepTable() {}

  /** The results must not be empty. */
  public static String of(List<Result> results) {
    List<List<String>> rows = rows(results);
    int[] widths = new int[rows.get(0).size()];
    for (List<String> row : rows) {
      Arrays.setAll(widths, i -> Math.max(widths[i], row.get(i).length()));
    }
    Figure figure = results.get(0).setup().figure();
    StringBuilder table =
        new StringBuilder(
            figure.label() + " (" + figure.meaning() + ")\n" + common(results) + "\n\n");
    for (List<String> row : rows) {
      StringJoiner line = new StringJoiner("  ", "", "\n");
      for (int i = 0; i < widths.length; i++) {
        line.add(" ".repeat(widths[i] - row.get(i).length()) + row.get(i));
      }
      table.append(line);
    }
    return table.toString();
  }

  /** What all the results have in common, in a line. */
  public static String common(List<Result> results) {
    Result first = results.get(0);
    List<Dimension> fixed =
        Stream.of(Dimension.NIC, Dimension.VALUE_SIZE, Dimension.DEPTH)
            .filter(dimension -> !dimension.variesIn(results))
            .toList();
    StringJoiner line = new StringJoiner(", ");
    if (!first.setup().seesLinks()) {
      line.add(first.setup().blocking() ? "blocking callers" : "target " + first.setup().target());
    }
    line.add("fabric " + first.setup().fabric())
        .add("workload " + first.setup().workload() + " (" + first.setup().mix() + ")");
    if (!Dimension.describe(fixed, first).isEmpty()) {
      line.add(Dimension.describe(fixed, first));
    }
    if (first.rate() != null) {
      line.add(Units.count(first.rate().target()) + " ops/s offered");
    }
    if (first.cache() instanceof Result.Modelled model) {
      if (model.rails() > 1 && !Dimension.RAILS.variesIn(results)) {
        line.add(Dimension.RAILS.phrase(first));
      }
      line.add(
          model.nodeCpuNs() == 0
              ? "node CPU unlimited"
              : "node CPU " + Units.count(model.nodeCpuNs()) + " ns");
    }
    return Printable.text(line.toString());
  }

  /** The titles, and then each result's cells. */
  public static List<List<String>> rows(List<Result> results) {
    List<Column> columns = columns(results);
    List<List<String>> rows = new ArrayList<>();
    rows.add(columns.stream().map(Column::title).toList());
    for (Result result : results) {
      rows.add(
          columns.stream()
              .map(column -> column.cell().apply(result))
              .map(cell -> cell.isEmpty() ? "-" : Printable.text(cell))
              .toList());
    }
    return rows;
  }

  private static List<Column> columns(List<Result> results) {
    List<Column> columns = new ArrayList<>();
    for (Dimension dimension : Dimension.values()) {
      if (dimension == Dimension.CLIENTS
          || dimension == Dimension.SCHEDULE
          || dimension.variesIn(results)) {
        columns.add(new Column(dimension.title(), dimension::text));
      }
    }
    if (results.stream().map(result -> result.setup().fabric()).distinct().count() > 1) {
      columns.add(new Column("fabric", result -> result.setup().fabric()));
    }
    columns.add(new Column("ops/s", result -> Units.count(Math.round(result.opsPerSecond()))));
    if (results.get(0).rate() != null) {
      columns.add(
          new Column("rate", result -> requireNonNull(result.rate()).kept() ? "kept" : "NOT kept"));
    }
    columns.add(new Column("p50", result -> Units.shortTime(result.latency().p50())));
    columns.add(new Column("p99", result -> Units.shortTime(result.latency().p99())));
    columns.add(new Column("p99.9", result -> Units.shortTime(result.latency().p999())));
    columns.add(
        new Column("fairness", result -> String.format(Locale.ROOT, "%.3f", result.fairness())));
    Result.Cache cache = results.get(0).cache();
    if (cache != null) {
      columns.add(
          new Column(
              cache.title(), result -> Units.percent(requireNonNull(result.cache()).missRatio())));
    }
    if (results.get(0).setup().seesLinks()) {
      columns.add(
          new Column(
              "links/ms", result -> Units.count(Math.round(result.turns().linksPerMilli()))));
    }
    if (results.stream().anyMatch(result -> result.turns().count() > 0)) {
      columns.add(
          new Column(
              "window",
              result -> result.turns().window() == 0 ? "" : Units.count(result.turns().window())));
      columns.add(
          new Column(
              "wait p99",
              result ->
                  result.turns().count() == 0
                      ? ""
                      : Units.shortTime(result.turns().waits().p99())));
    }
    columns.add(
        new Column(
            "failed",
            result -> Units.count(result.faults().errors() + result.faults().verifyFailures())));
    return columns;
  }
}
