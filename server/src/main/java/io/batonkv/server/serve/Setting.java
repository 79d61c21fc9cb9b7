package io.batonkv.server.serve;

import static java.util.Objects.requireNonNull;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One of a node's settings.
 *
 * @param name its key in a config file, and after two dashes its flag
 * @param fallback the default; null if it has none, or one that depends on other settings
 * @param defaultInWords for a default that is none, or not the same everywhere; otherwise empty
 */
public record Setting<T>(
    String name,
    SettingType<T> type,
    @Nullable T fallback,
    String defaultInWords,
    String description,
    Change change,
    Tuning tuning) {

  /** What it takes for a new value to have an effect. None has any on a running node. */
  public enum Change {
    RESTART,
    /** It is read by the node that founds a cluster, and kept in the map. */
    NEW_CLUSTER
  }

  /**
   * What the tuner may try. A setting that bears on durability, safety or memory has nothing.
   *
   * @param values in order, the default among them
   * @param fabrics on which it can have an effect
   * @param needsTurns whether it has a meaning only with {@code schedule = auto}
   */
  public record Tuning(List<String> values, List<String> fabrics, boolean needsTurns) {
    static final Tuning NEVER = new Tuning(List.of(), List.of(), false);

    public boolean appliesTo(String fabric) {
      return fabrics.contains(fabric) && values.size() > 1;
    }
  }

  static <T> Setting<T> of(String name, SettingType<T> type, String fallback, String description) {
    return new Setting<>(
        name, type, type.parse(fallback), "", description, Change.RESTART, Tuning.NEVER);
  }

  static <T> Setting<T> of(
      String name, SettingType<T> type, @Nullable T fallback, String inWords, String description) {
    return new Setting<>(name, type, fallback, inWords, description, Change.RESTART, Tuning.NEVER);
  }

  public String flag() {
    return "--" + name;
  }

  /** As a config file would have it here. There must be one. */
  public String defaultText() {
    return type.writer().apply(requireNonNull(fallback));
  }

  public String describeDefault() {
    return defaultInWords.isEmpty() ? defaultText() : defaultInWords;
  }

  /** Throws {@link IllegalArgumentException}, which names the flag, unless the value is allowed. */
  public T checked(T value) {
    return type.checked(value, flag() + ": ");
  }

  Setting<T> fixedByFounder() {
    return new Setting<>(
        name, type, fallback, defaultInWords, description, Change.NEW_CLUSTER, tuning);
  }

  /** Both are words between spaces. */
  Setting<T> tunedOn(String fabrics, String values) {
    return with(new Tuning(List.of(values.split(" ", -1)), List.of(fabrics.split(" ", -1)), false));
  }

  Setting<T> needingTurns() {
    return with(new Tuning(tuning.values(), tuning.fabrics(), true));
  }

  private Setting<T> with(Tuning other) {
    return new Setting<>(name, type, fallback, defaultInWords, description, change, other);
  }
}
