package io.batonkv.loadgen.report;

import java.util.Collections;
import java.util.List;
import java.util.Locale;

/** What kind of evidence a result is. It goes wherever the numbers go. */
public enum Figure {
  MEASURED("in real time, with nothing emulated"),
  EMULATED("software stands in for hardware: this shows that it works, not how fast"),
  MODELLED("simulated in virtual time");

  private final String meaning;

  Figure(String meaning) {
    this.meaning = meaning;
  }

  /** A report that mixes kinds claims only the weakest. */
  static Figure of(List<Result> results) {
    return Collections.max(results.stream().map(result -> result.setup().figure()).toList());
  }

  public String label() {
    return name().toLowerCase(Locale.ROOT);
  }

  public String meaning() {
    return meaning;
  }
}
