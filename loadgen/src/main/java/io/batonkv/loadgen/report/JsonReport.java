package io.batonkv.loadgen.report;

import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.HexFormat;
import java.util.StringJoiner;

/** A result as one JSON object. Its field names are a promise to users' scripts. */
public final class JsonReport {
  private JsonReport() {}

  public static String of(Result result) {
    Result.Setup setup = result.setup();
    Latency latency = result.latency();
    StringJoiner json =
        new StringJoiner(",\n  ", "{\n  ", "\n}\n")
            .add(field("fabric", quote(setup.fabric())))
            .add(field("simulated", setup.figure() == Figure.MODELLED))
            .add(field("figure", quote(setup.figure().label())))
            .add(field("workload", quote(setup.workload())))
            .add(field("clients", setup.clients()))
            .add(field("schedule", quote(setup.schedule())))
            .add(field("ops", result.ops()))
            .add(field("opsPerSecond", number(result.opsPerSecond())))
            .add(field("errors", result.faults().errors()))
            .add(field("misses", result.gets().misses()))
            .add(field("verifyFailures", result.faults().verifyFailures()))
            .add(
                field(
                    "latencyMicros",
                    object(
                        field("p50", number(latency.p50())),
                        field("p99", number(latency.p99())),
                        field("p999", number(latency.p999())),
                        field("max", number(latency.max())))))
            .add(field("oneSidedGetShare", number(result.gets().oneSidedShare())))
            .add(field("readsPerGet", number(result.gets().readsPerGet())))
            .add(field("fairness", number(result.fairness())));
    Result.Modelled modelled = result.modelled();
    if (modelled != null) {
      json.add(field("nic", quote(modelled.nic())))
          .add(field("missRatio", number(modelled.missRatio())));
    }
    Result.Rate rate = result.rate();
    if (rate != null) {
      json.add(
          field(
              "rate",
              object(
                  field("target", rate.target()),
                  field("kept", rate.kept()),
                  field("unsent", rate.unsent()))));
    }
    return json.toString();
  }

  private static String field(String name, Object json) {
    return quote(name) + ": " + json;
  }

  private static String object(String... fields) {
    return "{ " + String.join(", ", fields) + " }";
  }

  /** Always with a decimal point and never with an exponent, so a field keeps one type. */
  private static String number(double value) {
    BigDecimal rounded =
        BigDecimal.valueOf(value).setScale(4, RoundingMode.HALF_EVEN).stripTrailingZeros();
    return rounded.setScale(Math.max(1, rounded.scale()), RoundingMode.UNNECESSARY).toPlainString();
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
