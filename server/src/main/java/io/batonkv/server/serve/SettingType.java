package io.batonkv.server.serve;

import io.batonkv.server.config.Counts;
import io.batonkv.server.config.Durations;
import io.batonkv.server.config.Sizes;
import io.batonkv.server.config.Spelling;
import io.batonkv.server.config.UsageException;
import java.time.Duration;
import java.util.List;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * What a setting's values look like, and which are allowed.
 *
 * @param label stands for a value in help
 * @param range in words; empty if the label says it all
 * @param reader throws {@link UsageException} for text that is no value of the type
 */
public record SettingType<T>(
    String label,
    String range,
    Function<String, T> reader,
    Function<T, String> writer,
    Predicate<T> allows) {

  static SettingType<Integer> count(int min, int max) {
    return new SettingType<>(
        "N",
        min + " to " + max,
        text -> (int) Counts.parse(text, min, max),
        String::valueOf,
        count -> count >= min && count <= max);
  }

  /** Zero stands for the word. */
  static SettingType<Integer> countOr(String word, int max) {
    SettingType<Integer> count = count(1, max);
    return new SettingType<>(
        "N",
        count.range + ", or " + word,
        text -> text.strip().equalsIgnoreCase(word) ? 0 : count.reader.apply(text),
        value -> value == 0 ? word : value.toString(),
        value -> value == 0 || count.allows.test(value));
  }

  static SettingType<Long> size(long min, long max) {
    return new SettingType<>(
        "SIZE",
        Sizes.spell(min) + " to " + Sizes.spell(max),
        Sizes::parse,
        Sizes::spell,
        bytes -> bytes >= min && bytes <= max);
  }

  static SettingType<Duration> duration(String min, String max) {
    return new SettingType<>(
        "T",
        min + " to " + max,
        Durations::parse,
        Durations::spell,
        time ->
            time.compareTo(Durations.parse(min)) >= 0 && time.compareTo(Durations.parse(max)) <= 0);
  }

  /** Each is written as its name in lower case. */
  static <T> SettingType<T> oneOf(List<T> choices) {
    String label = String.join("|", choices.stream().map(Spelling::of).toList());
    return new SettingType<>(
        label, "", text -> Spelling.choose(text, choices), Spelling::of, choices::contains);
  }

  static <T> SettingType<T> any(String label, Function<String, T> reader) {
    return new SettingType<>(label, "", reader, String::valueOf, value -> true);
  }

  static <T> SettingType<List<T>> listOf(SettingType<T> item) {
    return new SettingType<>(
        item.label.replace('|', ',') + (item.label.contains("|") ? "" : ",..."),
        "",
        text -> Stream.of(text.split("\\s*,\\s*", 0)).map(item.reader).distinct().toList(),
        items -> items.stream().map(item.writer).collect(Collectors.joining(",")),
        items -> items.stream().allMatch(item.allows));
  }

  /** Whether a flag of this type takes no value. */
  public boolean isSwitch() {
    return label.isEmpty();
  }

  public boolean isList() {
    return label.contains(",");
  }

  /** Throws {@link UsageException}, which names the cause, unless it is an allowed value. */
  public T parse(String text) {
    T value = reader.apply(text);
    return UsageException.check(() -> checked(value, ""));
  }

  T checked(T value, String prefix) {
    if (!allows.test(value)) {
      throw new IllegalArgumentException(
          prefix
              + writer.apply(value)
              + " is out of range: use "
              + (range.isEmpty() ? label : range));
    }
    return value;
  }
}
