package io.batonkv.loadgen.report;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import org.apache.commons.csv.CSVFormat;
import org.apache.commons.csv.QuoteMode;

/**
 * Results as CSV, one to a row. The columns are JSON's fields but its lists, with a dot in nested
 * names.
 */
public final class CsvReport {
  /** A spreadsheet runs a cell that starts like this, quoted or not. */
  private static final Pattern FORMULA = Pattern.compile("\\s*[=+\\-@]|[\\t\\r]");

  private static final CSVFormat PLAIN = CSVFormat.DEFAULT.builder().setRecordSeparator('\n').get();

  /** Text is always quoted, so that a workload named 007 is not read as a number. */
  private static final CSVFormat QUOTED = PLAIN.builder().setQuoteMode(QuoteMode.ALL).get();

  private static final String SWEEP_FIELDS = "(varied|spread)\\..*|runs|command|version|host";

  private CsvReport() {}

  public static String of(List<Result> results) {
    List<Map<String, Object>> rows = new ArrayList<>();
    Set<String> columns = new LinkedHashSet<>();
    for (Result result : results) {
      Map<String, Object> row = new LinkedHashMap<>();
      flatten("", ResultFields.of(result).values(), row);
      rows.add(row);
      columns.addAll(row.keySet());
    }
    // Rows differ in their fields. Those of a sweep go last, so the others keep their places.
    List<String> ofSweep = columns.stream().filter(name -> name.matches(SWEEP_FIELDS)).toList();
    ofSweep.forEach(columns::remove);
    columns.addAll(ofSweep);
    StringBuilder csv = new StringBuilder();
    try {
      PLAIN.printRecord(csv, columns.toArray());
      for (Map<String, Object> row : rows) {
        print(row, List.copyOf(columns), csv);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return csv.toString();
  }

  private static void flatten(String prefix, Map<?, ?> fields, Map<String, Object> row) {
    fields.forEach(
        (name, value) -> {
          if (value instanceof Map<?, ?> nested) {
            flatten(prefix + name + ".", nested, row);
          } else if (!(value instanceof List<?>)) {
            row.put(prefix + name, value);
          }
        });
  }

  private static void print(Map<String, Object> row, List<String> columns, Appendable csv)
      throws IOException {
    for (int i = 0; i < columns.size(); i++) {
      Object cell = row.get(columns.get(i));
      if (cell instanceof String text) {
        QUOTED.print(FORMULA.matcher(text).lookingAt() ? "'" + text : text, csv, i == 0);
      } else {
        PLAIN.print(cell, csv, i == 0);
      }
    }
    PLAIN.println(csv);
  }
}
