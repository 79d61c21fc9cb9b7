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
  /** All that {@code --vary} names, together. */
  VARIED("settings");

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
      case VARIED ->
          result.varied().entrySet().stream()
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
      case DEPTH, MAX_WAIT -> text.isEmpty() ? "" : title + " " + text;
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
