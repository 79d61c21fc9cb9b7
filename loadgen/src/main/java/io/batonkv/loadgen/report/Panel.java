package io.batonkv.loadgen.report;

import java.util.List;
import java.util.TreeMap;

/** One metric of some series: lines along the axis, or bars when that has only one value. */
final class Panel {
  private static final double WIDEST_BAR = 64;

  private final Plot plot;
  private final Svg svg;
  private final Metric metric;
  private final Dimension axis;
  private final List<Series> series;
  private final List<Result> results;

  Panel(Plot plot, Metric metric, Dimension axis, List<Series> series) {
    this.plot = plot;
    this.metric = metric;
    this.axis = axis;
    this.series = series;
    svg = plot.svg();
    results = series.stream().flatMap(line -> line.results().stream()).toList();
  }

  void draw() {
    TreeMap<Double, String> labels = new TreeMap<>();
    results.stream()
        .filter(axis::places)
        .forEach(result -> labels.put(axis.of(result), axis.text(result)));
    double max = results.stream().mapToDouble(metric::of).max().orElse(0);
    if (labels.size() < 2) {
      drawBars(Scale.linear(max));
      return;
    }
    double min =
        results.stream().mapToDouble(metric::of).filter(value -> value > 0).min().orElse(0);
    Scale up = metric.spansDecades() && min > 0 ? Scale.decades(min, max) : Scale.linear(max);
    Scale along = Scale.through(List.copyOf(labels.keySet()), axis != Dimension.RATE);
    plot.markY(up, metric::label);
    plot.markX(along, labels::get, axis.title() + unit(along, up));
    series.forEach(line -> drawLine(line, along, up));
  }

  private static String unit(Scale along, Scale up) {
    if (!along.logarithmic()) {
      return ", operations a second";
    }
    return up.logarithmic() ? " (both scales logarithmic)" : " (logarithmic)";
  }

  private void drawLine(Series line, Scale along, Scale up) {
    StringBuilder steps = new StringBuilder();
    for (Result result : line.results()) {
      double value = metric.of(result);
      if (value == 0 && up.logarithmic()) {
        continue;
      }
      double y = plot.y(up, value);
      if (axis.places(result)) {
        double x = plot.x(along, axis.of(result));
        steps.append(Svg.point(steps.isEmpty() ? 'M' : 'L', x, y));
        svg.dot(
            x,
            y,
            line.pen().colour(),
            line.name() + ", " + axis.phrase(result) + ": " + metric.label(value));
      } else {
        svg.line(plot.left(), y, plot.left() + plot.width(), y, line.pen());
      }
    }
    svg.path(steps.toString(), line.pen());
  }

  private void drawBars(Scale up) {
    plot.markY(up, metric::label);
    double slot = plot.width() / series.size();
    double width = Math.min(WIDEST_BAR, 0.7 * slot);
    for (int i = 0; i < series.size(); i++) {
      Result result = series.get(i).results().get(0);
      double x = plot.left() + slot * (i + 0.5);
      double y = plot.y(up, metric.of(result));
      svg.box(x - width / 2, y, width, plot.bottom() - y, series.get(i).pen().colour());
      svg.text(x, y - 5, Svg.Anchor.MIDDLE, Svg.INK, metric.label(metric.of(result)));
      String name =
          result.varied().isEmpty()
              ? result.setup().schedule()
              : String.join(" ", result.varied().values());
      svg.text(x, plot.bottom() + 19, Svg.Anchor.MIDDLE, Svg.FAINT, name);
    }
  }
}
