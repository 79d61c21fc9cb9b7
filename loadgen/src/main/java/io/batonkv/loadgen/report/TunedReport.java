package io.batonkv.loadgen.report;

import io.batonkv.server.config.Printable;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** A tuning's result in words, as JSON, and as a file for {@code baton server --config}. */
public final class TunedReport {
  public static final String CONFIG_HEADER = "# Written by baton-loadgen tune.";

  private static final double WORTH_NAMING = 0.01;

  private TunedReport() {}

  /** The findings, a sentence or two each. */
  public static List<String> findings(Tuned tuned) {
    List<String> lines = new ArrayList<>();
    lines.add(
        "%d trials on %s, %s (%s)."
            .formatted(
                tuned.trials().size(),
                tuned.ground().fabric(),
                tuned.ground().figure().label(),
                tuned.ground().figure().meaning()));
    lines.add("The defaults, measured again: " + tuned.defaults().describeFigures() + ".");
    if (!tuned.winner().settings().isEmpty()) {
      lines.add("The winner, measured again: " + tuned.winner().describeFigures() + ".");
      lines.add("It has " + tuned.winner().describeSettings() + ".");
    }
    lines.add(describeGain(tuned));
    if (!tuned.keepsLimit()) {
      lines.add(describeMiss(tuned));
    }
    return lines;
  }

  public static String table(Tuned tuned) {
    StringBuilder text = new StringBuilder();
    findings(tuned).forEach(line -> text.append(Printable.text(line)).append('\n'));
    tuned
        .importance()
        .forEach(
            (name, share) -> {
              if (share >= WORTH_NAMING) {
                text.append("  %-16s %6s of the effect\n".formatted(name, Units.percent(share)));
              }
            });
    return text.toString();
  }

  public static String config(Tuned tuned) {
    StringBuilder text = new StringBuilder(CONFIG_HEADER + "\n");
    findings(tuned).forEach(line -> text.append("# ").append(Printable.text(line)).append('\n'));
    for (Map<String, String> settings : List.of(tuned.held(), tuned.recommended().settings())) {
      settings.forEach((name, value) -> text.append(name + " = " + value + "\n"));
    }
    return text.toString();
  }

  public static String json(Tuned tuned) {
    ResultFields fields =
        new ResultFields()
            .add("fabric", tuned.ground().fabric())
            .add("simulated", tuned.ground().figure() == Figure.MODELLED)
            .add("figure", tuned.ground().figure().label())
            .add("defaultOpsPerSecond", tuned.defaults().opsPerSecond())
            .add("defaultP99Micros", tuned.defaults().p99Micros())
            .add("bestOpsPerSecond", tuned.winner().opsPerSecond())
            .add("bestP99Micros", tuned.winner().p99Micros())
            .add("bestSettings", fields(tuned.winner().settings()))
            .add("gainWithinNoise", tuned.gain().isWithinNoise())
            .add("maxP99Met", tuned.keepsLimit())
            .add("importance", fields(tuned.importance()))
            .add("trials", tuned.trials().stream().map(TunedReport::fields).toList());
    return JsonReport.of(fields);
  }

  private static String describeGain(Tuned tuned) {
    Tuned.Gain gain = tuned.gain();
    if (tuned.winner().settings().isEmpty()) {
      return "No trial beat the defaults.";
    }
    String choice =
        tuned.recommended().equals(tuned.winner())
            ? "The config file has the winner."
            : "The config file keeps the defaults.";
    if (tuned.winner().hasFailed() || tuned.defaults().hasFailed()) {
      return choice;
    }
    return String.format(
        Locale.ROOT,
        "The gain is %+.1f%% (%+.1f%% to %+.1f%%, with 95%% confidence)%s. %s",
        100 * (gain.ratio() - 1),
        100 * (gain.low() - 1),
        100 * (gain.high() - 1),
        gain.isWithinNoise() ? ", which is within the noise" : "",
        choice);
  }

  private static String describeMiss(Tuned tuned) {
    boolean once = tuned.trials().stream().anyMatch(trial -> trial.keeps(tuned.maxP99Micros()));
    return "--max-p99 %s %s. The nearest is %s, with %s."
        .formatted(
            Units.shortTime(tuned.maxP99Micros()),
            once
                ? "was met in a trial, but not when that was repeated"
                : "cannot be met: no trial kept it",
            tuned.recommended().describeFigures(),
            tuned.recommended().describeSettings());
  }

  private static ResultFields fields(Trial trial) {
    ResultFields fields =
        new ResultFields()
            .add("settings", fields(trial.settings()))
            .add("opsPerSecond", trial.opsPerSecond())
            .add("p99Micros", trial.p99Micros())
            .add("stoppedEarly", trial.stoppedEarly());
    return trial.hasFailed() ? fields.add("failure", trial.failure()) : fields;
  }

  private static ResultFields fields(Map<String, ?> values) {
    ResultFields fields = new ResultFields();
    values.forEach(fields::add);
    return fields;
  }
}
