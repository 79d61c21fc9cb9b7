package io.batonkv.loadgen.report;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** A tuning as one page: what it found, how it got there, and which settings mattered. */
public final class TunedPage {
  private static final int PLOT_HEIGHT = 340;
  private static final int BAR_PITCH = 26;
  private static final int NAME_WIDTH = 150;
  private static final Pen BEST = Pen.of("auto", 0);
  private static final Pen DEFAULTS = Pen.of("stateless", 0);
  private static final String REJECTED = Pen.of("off", 0).colour();

  private TunedPage() {}

  public static String of(Tuned tuned) {
    HtmlPage page = new HtmlPage("Baton tuning report");
    TunedReport.findings(tuned).forEach(line -> page.add("p", line));
    page.add("h2", "Convergence");
    page.add(
        "p",
        "Each dot is a trial; an orange one failed or broke the limit on p99. The solid line is the"
            + " best so far, which flatters, since it keeps lucky runs. The dashed line is the defaults.");
    page.addMarkup(convergence(tuned));
    page.add("h2", "Importance");
    page.add(
        "p",
        "Each setting's share in what moved throughput over the values that were tried, as far as"
            + " these trials can tell.");
    page.addMarkup(importance(tuned));
    page.add("h2", "Every trial");
    List<List<String>> rows = new ArrayList<>(List.of(List.of("trial", "result", "settings")));
    for (Trial trial : tuned.trials()) {
      rows.add(
          List.of(Units.count(rows.size()), trial.describeFigures(), trial.describeSettings()));
    }
    page.addTable(rows);
    return page.finish();
  }

  private static String convergence(Tuned tuned) {
    List<Trial> trials = tuned.trials();
    String title = "Operations a second, " + tuned.ground().figure().label();
    Svg svg = new Svg();
    Plot plot = Plot.within(svg, 0, 4, Heading.WIDTH, PLOT_HEIGHT, title);
    double defaults = tuned.defaults().opsPerSecond();
    Scale across = Scale.linear(Math.max(5, trials.size()));
    Scale up =
        Scale.linear(trials.stream().mapToDouble(Trial::opsPerSecond).reduce(defaults, Math::max));
    plot.markY(up, Units::shortCount);
    plot.markX(across, Units::shortCount, "trial");
    double defaultsY = plot.y(up, defaults);
    svg.line(plot.left(), defaultsY, plot.left() + plot.width(), defaultsY, DEFAULTS);
    StringBuilder steps = new StringBuilder();
    double best = 0;
    for (int i = 0; i < trials.size(); i++) {
      Trial trial = trials.get(i);
      boolean kept = trial.keeps(tuned.maxP99Micros());
      double x = plot.x(across, i + 1);
      String tooltip = trial.describeFigures() + ": " + trial.describeSettings();
      svg.dot(x, plot.y(up, trial.opsPerSecond()), kept ? BEST.colour() : REJECTED, tooltip);
      if (best > 0) {
        steps.append(Svg.point('L', x, plot.y(up, best)));
      }
      if (kept && trial.opsPerSecond() > best) {
        steps.append(Svg.point(best > 0 ? 'L' : 'M', x, plot.y(up, trial.opsPerSecond())));
        best = trial.opsPerSecond();
      }
    }
    svg.path(steps.toString(), BEST);
    return svg.finish(Heading.WIDTH, PLOT_HEIGHT, title);
  }

  private static String importance(Tuned tuned) {
    Svg svg = new Svg();
    double y = Heading.MARGIN;
    for (Map.Entry<String, Double> setting : tuned.importance().entrySet()) {
      double width = setting.getValue() * (Heading.WIDTH - 2 * NAME_WIDTH);
      svg.text(NAME_WIDTH - 10, y + 14, Svg.Anchor.END, Svg.INK, setting.getKey());
      svg.box(NAME_WIDTH, y, width, 18, BEST.colour());
      svg.text(
          NAME_WIDTH + width + 8,
          y + 14,
          Svg.Anchor.START,
          Svg.FAINT,
          Units.percent(setting.getValue()));
      y += BAR_PITCH;
    }
    return svg.finish(Heading.WIDTH, y + Heading.MARGIN, "Importance of each setting");
  }
}
