package io.batonkv.loadgen.report;

import java.util.ArrayList;
import java.util.List;

/**
 * Schedules compared along one axis, in panels two abreast. Results that differ in any other
 * setting get panels of their own.
 */
public final class Chart {
  private static final int PANEL_HEIGHT = 290;
  private static final int LEGEND_LINE = 22;
  private static final int SWATCH = 28;

  private final Svg svg = new Svg();
  private final Dimension axis;
  private final List<Metric> metrics;
  private double y;

  private Chart(Dimension axis, List<Metric> metrics) {
    this.axis = axis;
    this.metrics = metrics;
  }

  /** Throughput beside p99.9: what a schedule gains, and what it costs. There must be a result. */
  public static String headline(List<Result> results) {
    return of(
        "Throughput and tail latency",
        results,
        Dimension.axisFor(results),
        List.of(Metric.THROUGHPUT, Metric.P999));
  }

  static String of(String subject, List<Result> results, Dimension axis, List<Metric> metrics) {
    String title = subject + (axis.variesIn(results) ? " against " + axis.title() : "");
    Chart chart = new Chart(axis, metrics);
    chart.y = Heading.draw(chart.svg, title, results);
    List<Dimension> apart = new ArrayList<>();
    for (Dimension other :
        List.of(
            Dimension.NIC,
            Dimension.RAILS,
            Dimension.VALUE_SIZE,
            Dimension.DEPTH,
            Dimension.RATE,
            Dimension.CLIENTS)) {
      // The heading gives the other settings that do not vary, but not the clients.
      if (other.variesIn(results) ? other != axis : other == Dimension.CLIENTS) {
        apart.add(other);
      }
    }
    Series.group(results, apart).forEach(chart::addGroup);
    return chart.svg.finish(Heading.WIDTH, chart.y, title + ", " + Figure.of(results).label());
  }

  private void addGroup(String name, List<Result> results) {
    List<Series> series = Series.of(results, axis);
    addLegend(name, series);
    double width = Heading.WIDTH / 2.0;
    for (int i = 0; i < metrics.size(); i++) {
      Metric metric = metrics.get(i);
      Plot plot =
          Plot.within(svg, i % 2 * width, y, width, PANEL_HEIGHT, metric.title(results.get(0)));
      new Panel(plot, metric, axis, series).draw();
      if (i % 2 == 1 || i == metrics.size() - 1) {
        y += PANEL_HEIGHT;
      }
    }
  }

  private void addLegend(String name, List<Series> series) {
    svg.line(Heading.MARGIN, y, Heading.WIDTH - Heading.MARGIN, y, Pen.GRID);
    y += LEGEND_LINE;
    double x = Heading.MARGIN;
    if (!name.isEmpty()) {
      svg.heading(x, y, Svg.FONT, Svg.INK, name);
      x += Svg.widthOf(name) + SWATCH;
    }
    for (Series line : series) {
      String label = line.name() + gloss(line.name());
      double width = SWATCH + 6 + Svg.widthOf(label);
      if (x + width > Heading.WIDTH) {
        x = Heading.MARGIN;
        y += LEGEND_LINE;
      }
      svg.line(x, y - 4, x + SWATCH, y - 4, line.pen());
      svg.text(x + SWATCH + 6, y, Svg.Anchor.START, Svg.INK, label);
      x += width + 10;
    }
    y += 12;
  }

  private static String gloss(String schedule) {
    return switch (schedule) {
      case "auto" -> ": Baton's scheduler";
      case "turns" -> ": turns alone";
      case "off" -> ": no scheduling";
      case "fixed" -> ": groups in rotation";
      case "stateless" -> ": NIC that never misses";
      default -> "";
    };
  }
}
