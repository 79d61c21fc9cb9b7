package io.batonkv.loadgen.load;

import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.Timer;
import java.util.Arrays;
import java.util.random.RandomGenerator;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Starts operations on a timetable that ignores how the node is doing. One that finds its client at
 * full depth waits in a backlog, and its latency still counts from when it was due: otherwise a
 * stall would hide the very operations that it delayed.
 */
final class OpenLoop implements Pacing {
  private static final int MAX_BACKLOG = 1 << 20;
  private static final int BACKLOG_SECONDS = 60;

  /** A timetable faster than this thread must still leave the loop time to poll. */
  private static final int ARRIVALS_PER_PASS = 256;

  private final Loop loop;
  private final PacedClients clients;
  private final DriverCounts counts;
  private final RandomGenerator random;
  private final boolean poisson;

  /** By client, the sum of the zipfian weights up to its own. Null if all have the same rate. */
  private final double @Nullable [] cumulativeWeights;

  private final double meanGapNs;
  private final double phase;
  private final long warmupNs;
  private final DueOperations backlog;
  private final Timer timer = new Timer(this::arrive);
  private long measureFromNs;
  private int nextClient;

  // Whole nanoseconds and the fraction are kept apart, so that no rounding adds up in a long run.
  private long dueNs;
  private double dueFractionNs;

  OpenLoop(
      Loop loop,
      PacedClients clients,
      Plan plan,
      DriverShare share,
      DriverCounts counts,
      RandomGenerator random) {
    this.loop = loop;
    this.clients = clients;
    this.counts = counts;
    this.random = random;
    double part = (double) clients.count() / plan.clients();
    if (plan.arrivals() == Plan.Arrivals.ZIPFIAN) {
      cumulativeWeights = weights(share, plan).toArray();
      for (int i = 1; i < cumulativeWeights.length; i++) {
        cumulativeWeights[i] += cumulativeWeights[i - 1];
      }
      part =
          weights(share, plan).sum()
              / IntStream.range(0, share.of())
                  .mapToDouble(each -> weights(new DriverShare(each, share.of()), plan).sum())
                  .sum();
    } else {
      cumulativeWeights = null;
    }
    double rate = (double) plan.rate() * part;
    poisson = plan.arrivals() != Plan.Arrivals.EVEN;
    meanGapNs = 1e9 / rate;
    phase = (double) share.index() / share.of();
    warmupNs = plan.warmupNs();
    backlog =
        new DueOperations(clients.count(), (int) Math.min(MAX_BACKLOG, 1 + rate * BACKLOG_SECONDS));
  }

  /** The ranks are dealt out in turn, so that no driver has all the heavy links. */
  private static DoubleStream weights(DriverShare share, Plan plan) {
    return IntStream.range(0, share.count(plan.clients()))
        .mapToDouble(client -> ZipfianRanks.weight(1 + share.index() + client * share.of()));
  }

  @Override
  public void start() {
    dueNs = loop.nowNs();
    measureFromNs = dueNs + warmupNs;
    // Even timetables are staggered, or all drivers would fire together.
    advance(poisson ? gapNs() : phase * meanGapNs);
    loop.schedule(timer, dueNs);
  }

  private void arrive() {
    long nowNs = loop.nowNs();
    for (int i = 0; i < ARRIVALS_PER_PASS && dueNs <= nowNs; i++) {
      int client = chooseClient();
      int measured = dueNs >= measureFromNs ? 1 : 0;
      counts.due += measured;
      if (clients.freeSlots(client) > 0) {
        clients.startNext(client, dueNs);
      } else if (!backlog.offer(client, dueNs)) {
        counts.unsent += measured;
      }
      advance(gapNs());
    }
    loop.schedule(timer, Math.max(dueNs, nowNs + 1));
  }

  @Override
  public void onFinished(int client, boolean failed, long nowNs) {
    if (!backlog.isEmpty(client)) {
      clients.startNext(client, backlog.take(client));
    }
  }

  @Override
  public void stop(long nowNs) {
    loop.cancel(timer);
    long overdue =
        (long) ((double) Math.max(0, nowNs - Math.max(dueNs, measureFromNs)) / meanGapNs);
    counts.due += overdue;
    counts.unsent += overdue;
    for (int client = 0; client < clients.count(); client++) {
      while (!backlog.isEmpty(client)) {
        counts.unsent += backlog.take(client) >= measureFromNs ? 1 : 0;
      }
    }
  }

  private int chooseClient() {
    if (cumulativeWeights != null) {
      double point = random.nextDouble() * cumulativeWeights[cumulativeWeights.length - 1];
      int found = Arrays.binarySearch(cumulativeWeights, point);
      return found < 0 ? -found - 1 : found;
    }
    if (poisson) {
      return random.nextInt(clients.count());
    }
    nextClient = (nextClient + 1) % clients.count();
    return nextClient;
  }

  private double gapNs() {
    return poisson ? -Math.log(1 - random.nextDouble()) * meanGapNs : meanGapNs;
  }

  private void advance(double gapNs) {
    dueFractionNs += gapNs;
    long wholeNs = (long) dueFractionNs;
    dueNs += wholeNs;
    dueFractionNs -= (double) wholeNs;
  }
}
