package io.batonkv.loadgen.report;

import io.batonkv.server.config.Json;
import java.util.List;

/** A result as one JSON object, and a sweep's as an array of them. */
public final class JsonReport {
  private JsonReport() {}

  public static String of(Result result) {
    return of(ResultFields.of(result));
  }

  public static String of(List<Result> results) {
    return Json.of(results.stream().map(result -> ResultFields.of(result).values()).toList())
        + "\n";
  }

  static String of(ResultFields fields) {
    return Json.of(fields.values()) + "\n";
  }
}
