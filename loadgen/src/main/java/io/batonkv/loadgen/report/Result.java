package io.batonkv.loadgen.report;

import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What one run did.
 *
 * @param stoppedEarly whether it was a trial, and hopeless
 * @param ops operations that succeeded in the measured time
 * @param rate null for a closed loop
 * @param cache null on a real fabric, unless its traffic was replayed
 * @param point null unless the result is part of a sweep
 */
public record Result(
    Setup setup,
    long elapsedNs,
    boolean stoppedEarly,
    long ops,
    Latency latency,
    double fairness,
    Gets gets,
    Faults faults,
    @Nullable Rate rate,
    Turns turns,
    @Nullable Cache cache,
    @Nullable SweepPoint point) {

  /**
   * What was run, and on what.
   *
   * @param workload its letter or its file's name, which is the user's text
   * @param maxWaitNs 0 if no link waits, or the node is not the run's own
   * @param target the store: {@link #BATON}, or a peer's name
   * @param blocking whether each client waited for each answer: on a real fabric, as a thread that
   *     called the public API
   */
  public record Setup(
      String fabric,
      String whyThisFabric,
      Figure figure,
      String workload,
      String mix,
      String distribution,
      int keys,
      int valueBytes,
      int clients,
      int depth,
      String schedule,
      long maxWaitNs,
      boolean verified,
      String target,
      boolean blocking,
      long thinkNs) {
    public static final String BATON = "baton";

    /** Whether turns and READs were watched: a peer has none, and the public API hides them. */
    public boolean seesLinks() {
      return target.equals(BATON) && (!blocking || figure == Figure.MODELLED);
    }
  }

  /**
   * The GETs of the measured time, how many needed no RPC, and the READs they posted.
   *
   * @param datagramCalls GETs and other calls that were answered by datagram
   */
  public record Gets(
      long count, long oneSided, long reads, long readBytes, long misses, long datagramCalls) {
    public double oneSidedShare() {
      return count == 0 ? 0 : (double) oneSided / count;
    }

    public double readsPerGet() {
      return count == 0 ? 0 : (double) reads / count;
    }

    public double readBytesPerGet() {
      return count == 0 ? 0 : (double) readBytes / count;
    }
  }

  /** What went wrong at any time after loading, warm-up included, with an example of each kind. */
  public record Faults(
      long errors,
      @Nullable String firstError,
      long verifyFailures,
      @Nullable String firstVerifyFailure) {
    public boolean any() {
      return errors + verifyFailures > 0;
    }

    /** There must be one. */
    public String example() {
      return String.valueOf(errors > 0 ? firstError : firstVerifyFailure);
    }
  }

  /**
   * How an open loop fared.
   *
   * @param unsent operations that were due and never started, which latency therefore leaves out
   */
  public record Rate(long target, boolean kept, long unsent) {}

  /** What is known of a NIC's cache in the measured time. */
  public sealed interface Cache {
    double missRatio();

    /** A short name for the ratio, which says where it came from. */
    String title();
  }

  /** Real traffic, played through a cache of so many entries. No NIC was asked. */
  public record Replayed(int entries, double missRatio) implements Cache {
    @Override
    public String title() {
      return "replay miss";
    }
  }

  /**
   * What only the model can tell.
   *
   * @param nic the profile's name or its file's, which is the user's text
   * @param nodeCpuNs for each message and each request; 0 is unlimited
   * @param missRatio of the node's NICs, in the measured time
   * @param timeline each whole interval, from the start of the warm-up
   */
  public record Modelled(
      String nic, long nodeCpuNs, int rails, int workers, double missRatio, List<Interval> timeline)
      implements Cache {
    @Override
    public String title() {
      return "NIC miss";
    }
  }

  /** A short stretch of a modelled run, with the first rail's window at its end. */
  public record Interval(double opsPerSecond, double datagramShare, double missRatio, int window) {
    public static final long LENGTH_NS = 10_000_000;
  }

  /** The values of a sweep's {@code --vary}, by name. */
  Map<String, String> varied() {
    return point == null ? Map.of() : point.varied();
  }

  /** The command, version and host of a sweep, a line each. */
  List<String> provenance() {
    return point == null ? List.of() : point.provenance().lines();
  }

  /** A read-modify-write is two calls, so the calls may outnumber the operations. */
  public double datagramShare() {
    return ops == 0 ? 0 : Math.min(1, (double) gets.datagramCalls() / (double) ops);
  }

  public double opsPerSecond() {
    return elapsedNs == 0 ? 0 : (double) ops * 1e9 / (double) elapsedNs;
  }
}
