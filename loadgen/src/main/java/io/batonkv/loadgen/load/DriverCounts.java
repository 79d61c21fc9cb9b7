package io.batonkv.loadgen.load;

import io.batonkv.loadgen.report.Latency;
import io.batonkv.loadgen.report.Result;
import io.batonkv.loadgen.report.Turns;
import java.util.Arrays;
import java.util.List;
import org.HdrHistogram.Histogram;
import org.jspecify.annotations.Nullable;

/** What one driver counted. Its loop writes it, and others read it once the driver is done. */
public final class DriverCounts {
  /** An open loop kept its rate if at most this share of what was due did not get done. */
  private static final double RATE_TOLERANCE = 0.02;

  private static final int SIGNIFICANT_DIGITS = 3;

  final Histogram latencyNs = new Histogram(SIGNIFICANT_DIGITS);
  final long[] opsByClient;
  long elapsedNs;
  boolean stoppedEarly;
  long gets;
  long oneSidedGets;
  long reads;
  long readBytes;
  long misses;
  long datagramCalls;
  long due;
  long unsent;
  private long errors;
  private long verifyFailures;
  private @Nullable String firstError;
  private @Nullable String firstVerifyFailure;

  DriverCounts(int clients) {
    opsByClient = new long[clients];
  }

  void addError(String error) {
    if (errors++ == 0) {
      firstError = error;
    }
  }

  void addVerifyFailure(String problem) {
    if (verifyFailures++ == 0) {
      firstVerifyFailure = problem;
    }
  }

  /** Takes the totals of all the accounts, from before and after the transfers. */
  public void verifyTotal(long before, long after) {
    if (after != before) {
      addVerifyFailure("the total of the accounts changed by " + (after - before));
    }
  }

  long faults() {
    return errors + verifyFailures;
  }

  /** The result of a run, from the counts of all its drivers. */
  public static Result sum(
      Plan plan,
      Result.Setup setup,
      List<DriverCounts> perDriver,
      Turns turns,
      Result.@Nullable Cache cache) {
    DriverCounts sum = new DriverCounts(0);
    perDriver.forEach(sum::add);
    long[] opsByClient =
        perDriver.stream().flatMapToLong(counts -> Arrays.stream(counts.opsByClient)).toArray();
    long ops = Arrays.stream(opsByClient).sum();
    // Operations left over from the warm-up can swell ops, so those never started are checked too.
    long shortfall = Math.max(sum.due - ops, sum.unsent);
    // One operation on each driver may be cut off by the end, however slow the timetable.
    boolean kept =
        shortfall <= Math.max(perDriver.size(), (long) (RATE_TOLERANCE * (double) sum.due));
    return new Result(
        setup,
        sum.elapsedNs,
        perDriver.stream().anyMatch(counts -> counts.stoppedEarly),
        ops,
        Latency.of(sum.latencyNs),
        fairness(opsByClient),
        new Result.Gets(
            sum.gets, sum.oneSidedGets, sum.reads, sum.readBytes, sum.misses, sum.datagramCalls),
        new Result.Faults(sum.errors, sum.firstError, sum.verifyFailures, sum.firstVerifyFailure),
        plan.isOpenLoop() ? new Result.Rate(plan.rate(), kept, sum.unsent) : null,
        turns,
        cache,
        null);
  }

  private void add(DriverCounts other) {
    latencyNs.add(other.latencyNs);
    elapsedNs = Math.max(elapsedNs, other.elapsedNs);
    gets += other.gets;
    oneSidedGets += other.oneSidedGets;
    reads += other.reads;
    readBytes += other.readBytes;
    misses += other.misses;
    datagramCalls += other.datagramCalls;
    due += other.due;
    unsent += other.unsent;
    errors += other.errors;
    verifyFailures += other.verifyFailures;
    firstError = firstError == null ? other.firstError : firstError;
    firstVerifyFailure = firstVerifyFailure == null ? other.firstVerifyFailure : firstVerifyFailure;
  }

  /**
   * Jain's index: 1 when all clients did the same, 1/n when one did everything, and 0 when none did
   * anything.
   */
  public static double fairness(long[] operationsByClient) {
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
