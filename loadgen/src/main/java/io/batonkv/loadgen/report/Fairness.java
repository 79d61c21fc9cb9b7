package io.batonkv.loadgen.report;

/** Jain's fairness index. */
public final class Fairness {
  private Fairness() {}

  /** 1 when all clients did the same, 1/n when one did everything, and 0 when none did anything. */
  public static double of(long[] operationsByClient) {
    double sum = 0;
    double squares = 0;
    for (long count : operationsByClient) {
      double operations = (double) count;
      sum += operations;
      squares += operations * operations;
    }
    return sum == 0 ? 0 : sum * sum / (operationsByClient.length * squares);
  }
}
