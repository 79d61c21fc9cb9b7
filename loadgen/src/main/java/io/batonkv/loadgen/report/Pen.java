package io.batonkv.loadgen.report;

import java.util.List;

/** How a line is drawn. */
record Pen(String colour, double width, String dashes) {
  static final String SOLID = "none";
  static final Pen GRID = new Pen(Svg.GRID, 1, SOLID);
  static final Pen AXIS = new Pen(Svg.FAINT, 1, SOLID);

  /** Okabe and Ito's, which the colour-blind can tell apart. */
  private static final List<String> COLOURS =
      List.of("#0072b2", "#009e73", "#cc79a7", "#56b4e9", "#e69f00", "#000000");

  /** A schedule looks the same in every chart. Lines of {@code auto} are told apart by number. */
  static Pen of(String schedule, int number) {
    return switch (schedule) {
      case "off" -> new Pen("#d55e00", 2.2, SOLID);
      case "turns" -> new Pen("#009e73", 1.8, "9 3");
      case "datagrams" -> new Pen("#cc79a7", 1.8, "4 2");
      case "fixed" -> new Pen("#7b4fa8", 1.8, "2 3");
      case "stateless" -> new Pen("#6e7781", 1.8, "7 4");
      default -> numbered(number);
    };
  }

  static Pen numbered(int number) {
    return new Pen(
        COLOURS.get(number % COLOURS.size()), 2.2, number < COLOURS.size() ? SOLID : "9 3");
  }
}
