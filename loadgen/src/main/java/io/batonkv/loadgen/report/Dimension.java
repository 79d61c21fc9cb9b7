package io.batonkv.loadgen.report;

import io.batonkv.server.config.Sizes;
import java.util.List;
import java.util.stream.Collectors;

/** A setting that a sweep can vary. */
public enum Dimension {
  NIC("NIC"),
  RAILS("rails"),
  VALUE_SIZE("value size"),
  DEPTH("depth"),
  CLIENTS("clients"),
  SCHEDULE("schedule"),
  MAX_WAIT("max-wait"),
  RATE("offered load"),
  /** All else that {@code --vary} names, together. */
  VARIED("settings");

  /** Those that have an order, and so can run along a chart. The most telling comes first. */
  private static final List<Dimension> AXES =
      List.of(CLIENTS, RATE, MAX_WAIT, DEPTH, VALUE_SIZE, RAILS);

  /** Where an empty value goes on an axis, since a logarithm has no place for it. */
  private static final double EMPTY = 0.5;

  private final String title;

  Dimension(String title) {
    this.title = title;
  }

  public String title() {
    return title;
  }

  /** Empty where the setting does not apply. It may be the user's text. */
  public String text(Result result) {
    Result.Setup setup = result.setup();
    return switch (this) {
      case NIC -> result.cache() instanceof Result.Modelled model ? model.nic() : "";
      case RAILS ->
          result.cache() instanceof Result.Modelled model ? Units.count(model.rails()) : "";
      case VALUE_SIZE -> Sizes.format(setup.valueBytes());
      case DEPTH -> Units.count(setup.depth());
      case CLIENTS -> Units.count(setup.clients());
      case SCHEDULE -> setup.schedule();
      case MAX_WAIT ->
          setup.maxWaitNs() == 0 ? "" : Units.shortTime((double) setup.maxWaitNs() / 1e3);
      case RATE -> result.rate() == null ? "" : Units.shortCount((double) result.rate().target());
      case VARIED ->
          result.varied().entrySet().stream()
              .filter(setting -> !setting.getKey().equals("rate"))
              .map(Object::toString)
              .collect(Collectors.joining(" "));
    };
  }

  /** The setting with its name, for use among others. */
  public String phrase(Result result) {
    String text = text(result);
    return switch (this) {
      case NIC, SCHEDULE, VARIED -> text;
      case RAILS -> text.isEmpty() ? "" : text + (text.equals("1") ? " rail" : " rails");
      case VALUE_SIZE -> text + " values";
      case CLIENTS -> text + (result.setup().clients() == 1 ? " client" : " clients");
      case DEPTH, MAX_WAIT, RATE -> text.isEmpty() ? "" : title + " " + text;
    };
  }

  /** The one that says most about these results. */
  static Dimension axisFor(List<Result> results) {
    return AXES.stream().filter(axis -> axis.variesIn(results)).findFirst().orElse(CLIENTS);
  }

  /** False for a result that the setting does not touch, and which so holds all along the axis. */
  boolean places(Result result) {
    return !text(result).isEmpty();
  }

  /** Where the result lies on this axis. */
  double of(Result result) {
    return switch (this) {
      case CLIENTS -> result.setup().clients();
      case MAX_WAIT -> (double) result.setup().maxWaitNs();
      case RATE -> result.rate() == null ? 0 : (double) result.rate().target();
      case DEPTH -> result.setup().depth();
      case VALUE_SIZE -> Math.max(EMPTY, result.setup().valueBytes());
      case RAILS -> result.cache() instanceof Result.Modelled model ? model.rails() : 1;
      case NIC, SCHEDULE, VARIED -> throw new IllegalStateException(title + " has no order");
    };
  }

  public boolean variesIn(List<Result> results) {
    return results.stream().map(this::text).filter(text -> !text.isEmpty()).distinct().count() > 1;
  }

  public static String describe(List<Dimension> dimensions, Result result) {
    return dimensions.stream()
        .map(dimension -> dimension.phrase(result))
        .filter(phrase -> !phrase.isEmpty())
        .collect(Collectors.joining(", "));
  }
}
