package io.batonkv.loadgen.report;

import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** One run's first turns: a row for each link, and a stroke for as long as it held a turn. */
final class TurnTimeline {
  private static final int HEIGHT = 340;

  private TurnTimeline() {}

  /** The result must have turns. */
  static String of(Result result) {
    List<Turns.Turn> turns = result.turns().timeline();
    Map<Integer, Integer> rowByLink = new HashMap<>();
    turns.forEach(turn -> rowByLink.putIfAbsent(turn.link(), rowByLink.size()));
    Svg svg = new Svg();
    String title =
        "Turns: "
            + Dimension.describe(
                List.of(Dimension.CLIENTS, Dimension.SCHEDULE, Dimension.MAX_WAIT), result);
    double top = Heading.draw(svg, title, List.of(result));
    Plot plot =
        Plot.within(
            svg,
            0,
            top,
            Heading.WIDTH,
            HEIGHT,
            "Links in order of their first turn; the first %s of %s turns"
                .formatted(Units.count(turns.size()), Units.count(result.turns().count())));
    Scale up = Scale.linear(Math.max(5, rowByLink.size()));
    Scale along =
        Scale.linear((double) turns.stream().mapToLong(Turns.Turn::endNs).max().orElse(0) / 1e3);
    plot.markY(up, Units::shortCount);
    plot.markX(
        along, micros -> micros == 0 ? "0" : Units.shortTime(micros), "since measuring began");
    StringBuilder strokes = new StringBuilder();
    for (Turns.Turn turn : turns) {
      double y = plot.y(up, rowByLink.getOrDefault(turn.link(), 0) + 0.5);
      double start = plot.x(along, (double) turn.startNs() / 1e3);
      double end = Math.max(start + 0.5, plot.x(along, (double) turn.endNs() / 1e3));
      strokes.append(Svg.point('M', start, y)).append(Svg.point('L', end, y));
    }
    double thickness = Math.max(0.3, 0.8 * plot.height() / up.high());
    svg.path(
        strokes.toString(),
        new Pen(Pen.of(result.setup().schedule(), 0).colour(), thickness, Pen.SOLID));
    return svg.finish(Heading.WIDTH, top + HEIGHT, title + ", " + result.setup().figure().label());
  }
}
