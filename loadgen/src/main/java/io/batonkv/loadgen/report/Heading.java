package io.batonkv.loadgen.report;

import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The top of every chart. It says what kind of figure this is and where it came from, so a copied
 * chart still does.
 */
final class Heading {
  static final int WIDTH = 960;
  static final int MARGIN = 16;

  private static final int LINE = 19;
  private static final int LINE_CHARACTERS = 140;

  private Heading() {}

  /** Returns the height that it took. */
  static double draw(Svg svg, String title, List<Result> results) {
    Figure figure = Figure.of(results);
    svg.heading(MARGIN, 28, 17, Svg.INK, title);
    double badgeWidth = 92;
    double badgeX = WIDTH - MARGIN - badgeWidth;
    svg.box(badgeX, 11, badgeWidth, 24, figure == Figure.MEASURED ? "#d3f0dc" : "#fdeab8");
    svg.text(badgeX + badgeWidth / 2, 28, Svg.Anchor.MIDDLE, Svg.INK, figure.label());
    String caption = SweepTable.common(results) + "; " + figure.meaning();
    double y = 30;
    Matcher lines =
        Pattern.compile("(?m)(.{1," + LINE_CHARACTERS + "})(?: +|$)|(.{" + LINE_CHARACTERS + "})")
            .matcher(caption + "\n" + String.join("\n", results.get(0).provenance()));
    while (lines.find()) {
      y += LINE;
      svg.text(MARGIN, y, Svg.Anchor.START, Svg.FAINT, lines.group().strip());
    }
    return y + 10;
  }
}
