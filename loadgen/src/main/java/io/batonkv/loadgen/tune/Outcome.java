package io.batonkv.loadgen.tune;

/**
 * What a trial gave.
 *
 * @param value the more, the better
 * @param excess by how much it broke the constraint; zero or less if it kept it
 */
public record Outcome(double value, double excess) {
  /** The search gives a failed trial the worst value and excess that it has seen. */
  public static final Outcome FAILED = new Outcome(Double.NaN, Double.NaN);

  boolean failed() {
    return Double.isNaN(value);
  }

  boolean isFeasible() {
    return excess <= 0;
  }
}
