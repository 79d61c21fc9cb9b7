package io.batonkv.loadgen.report;

import static java.util.Objects.requireNonNull;

import io.batonkv.server.config.Printable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.StringJoiner;
import java.util.function.DoubleFunction;
import java.util.function.Function;
import java.util.stream.Stream;

/** Results side by side, one to a row, with only the columns that have something to say. */
public final class SweepTable {
  private record Column(String title, Function<Result, String> cell) {}

  private final List<Column> columns = new ArrayList<>();

  private SweepTable(List<Result> results) {
    Set<String> varied = results.get(0).varied().keySet();
    varied.forEach(name -> add(name, result -> result.varied().getOrDefault(name, "")));
    for (Dimension dimension : EnumSet.complementOf(EnumSet.of(Dimension.VARIED, Dimension.RATE))) {
      if (dimension == Dimension.CLIENTS
          || dimension == Dimension.SCHEDULE
          || dimension.variesIn(results)) {
        add(dimension.title(), dimension::text);
      }
    }
    if (!varied.contains("fabric") && varies(results, result -> result.setup().fabric())) {
      add("fabric", result -> result.setup().fabric());
    }
    add("ops/s", result -> Units.count(Math.round(result.opsPerSecond())));
    if (isRepeated(results)) {
      add("runs", result -> Units.count(requireNonNull(result.point()).runs()));
      addRange("ops/s range", SweepPoint::opsPerSecond, Units::shortCount);
      addRange("p99 range", SweepPoint::p99Micros, Units::shortTime);
    }
    if (results.stream().anyMatch(result -> result.rate() != null)) {
      add(
          "rate",
          result -> result.rate() == null ? "" : result.rate().kept() ? "kept" : "NOT kept");
    }
    add("p50", result -> Units.shortTime(result.latency().p50()));
    add("p99", result -> Units.shortTime(result.latency().p99()));
    add("p99.9", result -> Units.shortTime(result.latency().p999()));
    add("fairness", result -> String.format(Locale.ROOT, "%.3f", result.fairness()));
    Result.Cache cache = results.get(0).cache();
    if (cache != null) {
      add(cache.title(), result -> Units.percent(requireNonNull(result.cache()).missRatio()));
    }
    if (results.get(0).setup().seesLinks()) {
      add("links/ms", result -> Units.count(Math.round(result.turns().linksPerMilli())));
    }
    if (results.stream().anyMatch(result -> result.turns().count() > 0)) {
      add(
          "window",
          result -> result.turns().window() == 0 ? "" : Units.count(result.turns().window()));
      add(
          "wait p99",
          result ->
              result.turns().count() == 0 ? "" : Units.shortTime(result.turns().waits().p99()));
    }
    add(
        "failed",
        result -> Units.count(result.faults().errors() + result.faults().verifyFailures()));
  }

  private void add(String title, Function<Result, String> cell) {
    columns.add(new Column(title, cell));
  }

  private void addRange(
      String title, Function<SweepPoint, Spread> figure, DoubleFunction<String> format) {
    add(
        title,
        result -> {
          Spread spread = figure.apply(requireNonNull(result.point()));
          return format.apply(spread.min()) + " to " + format.apply(spread.max());
        });
  }

  /** The results must not be empty. */
  public static String of(List<Result> results) {
    List<List<String>> rows = rows(results);
    int[] widths = new int[rows.get(0).size()];
    for (List<String> row : rows) {
      Arrays.setAll(widths, i -> Math.max(widths[i], row.get(i).length()));
    }
    Figure figure = Figure.of(results);
    StringBuilder table = new StringBuilder(figure.label() + " (" + figure.meaning() + ")\n");
    results.get(0).provenance().forEach(line -> table.append(line).append('\n'));
    table.append(common(results)).append("\n\n");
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
    if (!varies(results, result -> result.setup().fabric())) {
      line.add("fabric " + first.setup().fabric());
    }
    if (!varies(results, result -> result.setup().workload())) {
      line.add("workload " + first.setup().workload() + " (" + first.setup().mix() + ")");
    }
    if (!Dimension.describe(fixed, first).isEmpty()) {
      line.add(Dimension.describe(fixed, first));
    }
    if (first.rate() != null
        && !varies(results, result -> result.rate() == null ? 0 : result.rate().target())) {
      line.add(Units.count(first.rate().target()) + " ops/s offered");
    }
    if (first.cache() instanceof Result.Modelled model) {
      if (model.rails() > 1 && !Dimension.RAILS.variesIn(results)) {
        line.add(Dimension.RAILS.phrase(first));
      }
      if (!first.varied().containsKey("node-cpu")) {
        line.add(
            model.nodeCpuNs() == 0
                ? "node CPU unlimited"
                : "node CPU " + Units.count(model.nodeCpuNs()) + " ns");
      }
    }
    if (isRepeated(results)) {
      line.add("medians of repeated runs");
    }
    return Printable.text(line.toString());
  }

  private static boolean varies(List<Result> results, Function<Result, Object> property) {
    return results.stream().map(property).distinct().count() > 1;
  }

  private static boolean isRepeated(List<Result> results) {
    return results.stream().anyMatch(result -> result.point() != null && result.point().runs() > 1);
  }

  /** The titles, and then each result's cells. */
  public static List<List<String>> rows(List<Result> results) {
    List<Column> columns = new SweepTable(results).columns;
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
}
