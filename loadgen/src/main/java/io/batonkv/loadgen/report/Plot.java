package io.batonkv.loadgen.report;

import java.util.function.DoubleFunction;

/** The rectangle in which one panel's data is drawn, with room around it for title and labels. */
record Plot(Svg svg, double left, double top, double width, double height) {
  private static final int LEFT_ROOM = 68;
  private static final int RIGHT_ROOM = 34;
  private static final int TOP_ROOM = 38;
  private static final int BOTTOM_ROOM = 52;

  static Plot within(Svg svg, double x, double y, double width, double height, String title) {
    svg.heading(x + Heading.MARGIN, y + 18, 14, Svg.INK, title);
    return new Plot(
        svg,
        x + LEFT_ROOM,
        y + TOP_ROOM,
        width - LEFT_ROOM - RIGHT_ROOM,
        height - TOP_ROOM - BOTTOM_ROOM);
  }

  double bottom() {
    return top + height;
  }

  double x(Scale scale, double value) {
    return left + width * scale.share(value);
  }

  double y(Scale scale, double value) {
    return bottom() - height * scale.share(value);
  }

  void markY(Scale scale, DoubleFunction<String> label) {
    for (double tick : scale.ticks()) {
      double y = y(scale, tick);
      svg.line(left, y, left + width, y, Pen.GRID);
      svg.text(left - 8, y + 4, Svg.Anchor.END, Svg.FAINT, label.apply(tick));
    }
  }

  /** Labels are placed from the right, and one that would overlap its neighbour is left out. */
  void markX(Scale scale, DoubleFunction<String> label, String title) {
    svg.line(left, bottom(), left + width, bottom(), Pen.AXIS);
    double freeBelowX = Double.MAX_VALUE;
    for (int i = scale.ticks().size() - 1; i >= 0; i--) {
      double x = x(scale, scale.ticks().get(i));
      String text = label.apply(scale.ticks().get(i));
      svg.line(x, bottom(), x, bottom() + 4, Pen.AXIS);
      if (x + Svg.widthOf(text) / 2 < freeBelowX) {
        svg.text(x, bottom() + 19, Svg.Anchor.MIDDLE, Svg.FAINT, text);
        freeBelowX = x - Svg.widthOf(text) / 2 - 2;
      }
    }
    svg.text(left + width / 2, bottom() + 38, Svg.Anchor.MIDDLE, Svg.FAINT, title);
  }
}
