package io.batonkv.loadgen.report;

import java.util.HexFormat;
import java.util.List;
import java.util.StringJoiner;
import java.util.stream.Collectors;

/** A result as one JSON object, and a sweep's as an array of them. */
public final class JsonReport {
  private JsonReport() {}

  public static String of(Result result) {
    return of(ResultFields.of(result));
  }

  static String of(ResultFields fields) {
    return object(fields, new StringJoiner(",\n  ", "{\n  ", "\n}\n"));
  }

  public static String of(List<Result> results) {
    return results.stream()
        .map(result -> of(result).indent(2).stripTrailing())
        .collect(Collectors.joining(",\n", "[\n", "\n]\n"));
  }

  private static String object(ResultFields fields, StringJoiner json) {
    fields.values().forEach((name, value) -> json.add(quote(name) + ": " + value(value)));
    return json.toString();
  }

  private static String value(Object value) {
    if (value instanceof ResultFields nested) {
      return object(nested, new StringJoiner(", ", "{ ", " }"));
    }
    if (value instanceof List<?> items) {
      return items.stream()
          .map(JsonReport::value)
          .collect(Collectors.joining(",\n    ", "[\n    ", "\n  ]"));
    }
    return value instanceof String text ? quote(text) : ResultFields.literal(value);
  }

  /** Pure ASCII, which is safe on a terminal and in any encoding. */
  private static String quote(String text) {
    StringBuilder json = new StringBuilder("\"");
    for (int i = 0; i < text.length(); i++) {
      char c = text.charAt(i);
      if (c == '"' || c == '\\') {
        json.append('\\').append(c);
      } else if (c < ' ' || c > '~') {
        json.append("\\u").append(HexFormat.of().toHexDigits(c));
      } else {
        json.append(c);
      }
    }
    return json.append('"').toString();
  }
}
