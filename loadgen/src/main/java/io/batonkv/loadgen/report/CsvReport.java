package io.batonkv.loadgen.report;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Results as CSV, one to a row. The columns are JSON's fields, with a dot in nested names. */
public final class CsvReport {
  /** A spreadsheet runs a cell that starts like this, quoted or not. */
  private static final Pattern FORMULA = Pattern.compile("\\s*[=+\\-@]|[\\t\\r]");

  private CsvReport() {}

  public static String of(List<Result> results) {
    List<Map<String, String>> rows = new ArrayList<>();
    Set<String> columns = new LinkedHashSet<>();
    for (Result result : results) {
      Map<String, String> row = new LinkedHashMap<>();
      flatten("", ResultFields.of(result), row);
      rows.add(row);
      columns.addAll(row.keySet());
    }
    StringBuilder csv = new StringBuilder(String.join(",", columns)).append('\n');
    for (Map<String, String> row : rows) {
      csv.append(
          columns.stream()
              .map(name -> row.getOrDefault(name, ""))
              .collect(Collectors.joining(",", "", "\n")));
    }
    return csv.toString();
  }

  private static void flatten(String prefix, ResultFields fields, Map<String, String> row) {
    fields
        .values()
        .forEach(
            (name, value) -> {
              if (value instanceof ResultFields nested) {
                flatten(prefix + name + ".", nested, row);
              } else {
                row.put(
                    prefix + name,
                    value instanceof String text ? quote(text) : ResultFields.literal(value));
              }
            });
  }

  private static String quote(String text) {
    return (FORMULA.matcher(text).lookingAt() ? "\"'" : "\"") + text.replace("\"", "\"\"") + '"';
  }
}
