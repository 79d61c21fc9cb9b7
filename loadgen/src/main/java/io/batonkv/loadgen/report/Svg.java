package io.batonkv.loadgen.report;

import io.batonkv.server.config.Printable;
import java.util.Locale;

/** An SVG picture under construction. It is styled by attributes, so it looks the same anywhere. */
final class Svg {
  static final String INK = "#1f2328";
  static final String FAINT = "#59636e";
  static final String GRID = "#e4e7eb";
  static final int FONT = 13;

  /** Where text lies about its position. */
  enum Anchor {
    START,
    MIDDLE,
    END
  }

  private final StringBuilder body = new StringBuilder();

  /** Safe as text and as an attribute's value, in XML and HTML. */
  static String escape(String text) {
    return Printable.text(text)
        .replace("&", "&amp;")
        .replace("<", "&lt;")
        .replace(">", "&gt;")
        .replace("\"", "&quot;");
  }

  /** An estimate that errs wide, since the viewer chooses the font. */
  static double widthOf(String text) {
    return 0.58 * FONT * text.length();
  }

  void text(double x, double y, Anchor anchor, String colour, String text) {
    add(
        "<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"%s\" fill=\"%s\">%s</text>",
        x, y, anchor.name().toLowerCase(Locale.ROOT), colour, escape(text));
  }

  void heading(double x, double y, int size, String colour, String text) {
    add(
        "<text x=\"%.1f\" y=\"%.1f\" font-size=\"%d\" font-weight=\"600\" fill=\"%s\">%s</text>",
        x, y, size, colour, escape(text));
  }

  void box(double x, double y, double width, double height, String colour) {
    add(
        "<rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\" rx=\"2\" fill=\"%s\"/>",
        x, y, width, height, colour);
  }

  void line(double x1, double y1, double x2, double y2, Pen pen) {
    path(point('M', x1, y1) + point('L', x2, y2), pen);
  }

  /** The steps are a run of {@link #point}s. */
  void path(String steps, Pen pen) {
    add(
        "<path d=\"%s\" fill=\"none\" stroke=\"%s\" stroke-width=\"%.1f\" stroke-dasharray=\"%s\"/>",
        steps, pen.colour(), pen.width(), pen.dashes());
  }

  static String point(char command, double x, double y) {
    return String.format(Locale.ROOT, "%c%.1f %.1f", command, x, y);
  }

  void dot(double x, double y, String colour, String tooltip) {
    add(
        "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"3.2\" fill=\"%s\"><title>%s</title></circle>",
        x, y, colour, escape(tooltip));
  }

  String finish(int width, double height, String title) {
    return String.format(
        Locale.ROOT,
        """
        <svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%.0f" viewBox="0 0 %1$d %2$.0f" role="img" font-family="system-ui, Helvetica, Arial, sans-serif" font-size="%d">
        <title>%s</title>
        <rect width="100%%" height="100%%" fill="#fff"/>
        %s</svg>
        """,
        width,
        height,
        FONT,
        escape(title),
        body);
  }

  @SuppressWarnings("AnnotateFormatMethod") // Error Prone's annotations are not a dependency.
  private void add(String format, Object... arguments) {
    body.append(String.format(Locale.ROOT, format, arguments)).append('\n');
  }
}
