package io.batonkv.loadgen.compare;

import static java.util.concurrent.TimeUnit.MINUTES;

import io.batonkv.client.BatonClient;
import io.batonkv.loadgen.compare.RatioTable.Contender;
import io.batonkv.loadgen.load.Keys;
import io.batonkv.loadgen.report.Spread;
import io.batonkv.server.crash.DataFiles;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.LockSupport;
import org.HdrHistogram.Histogram;
import org.HdrHistogram.SynchronizedHistogram;

/**
 * Overwrites a node's keys on one link, and compares the latency of the PUTs that overlapped a
 * snapshot with that of the others. {@code scripts/benchmark storage snapshots} runs it, with the
 * launchers' directory, the number of keys and the rounds.
 */
public final class SnapshotLatency {
  private static final int VALUE_BYTES = 100;
  private static final int SNAPSHOTS = 3;
  private static final int CLOSED_DEPTH = 64;

  /** An open loop that is this far behind waits, and the wait counts as latency. */
  private static final int OPEN_DEPTH = 50_000;

  private static final long POLL_MS = 2;
  private static final long LIMIT_NS = MINUTES.toNanos(20);

  private final Histogram during = new SynchronizedHistogram(3);
  private final Histogram outside = new SynchronizedHistogram(3);
  private final CompletableFuture<Boolean> done = new CompletableFuture<>();
  private final double rate;
  private final int maxDepth;
  private final Semaphore depth;

  /** PUTs that were due up to this time count as during a snapshot. */
  private volatile long snapshotUntilNs = System.nanoTime();

  private volatile boolean warm;

  private SnapshotLatency(double rate) {
    this.rate = rate;
    maxDepth = rate == 0 ? CLOSED_DEPTH : OPEN_DEPTH;
    depth = new Semaphore(maxDepth);
  }

  public static void main(String[] args) throws Exception {
    int keys = Integer.parseInt(args[1]);
    RatioTable table = GuestStudy.table("storage snapshots", "measured", Integer.parseInt(args[2]));
    try (Testbed testbed = new Testbed()) {
      // With the least --snapshot-after, the live data alone decides when a snapshot is due.
      String flags = "--snapshot-after 64KiB --max-data " + Math.max(1L << 30, 400L * keys);
      StoreProcess node = testbed.node("Baton", Launchers.in(Path.of(args[0])), "everysec", flags);
      node.fill(new StoreProcess.Data(keys, VALUE_BYTES));
      List<Double> rates = new ArrayList<>();
      Callable<Map<String, Double>> closed =
          () -> {
            Map<String, Double> figures = new SnapshotLatency(0).run(node, keys);
            rates.add(figures.get("ops/s"));
            return figures;
          };
      table.row("Closed loop, everysec", List.of(new Contender("Baton", closed)));
      double half = Spread.of(rates.stream().mapToDouble(each -> each).toArray()).median() / 2;
      table.row(
          "Open loop at half that rate, everysec",
          List.of(new Contender("Baton", () -> new SnapshotLatency(half).run(node, keys))));
    }
  }

  private Map<String, Double> run(StoreProcess node, int keys) throws Exception {
    try (BatonClient client =
        BatonClient.builder()
            .nodes(node.hostAndPort())
            .fabric("tcp")
            .timeout(Duration.ofMinutes(1))
            .connect()) {
      Thread load = new Thread(() -> overwrite(client, keys, new byte[VALUE_BYTES]));
      load.setDaemon(true);
      load.setUncaughtExceptionHandler((dead, thrown) -> done.completeExceptionally(thrown));
      load.start();
      return measure(node.dataDir, SNAPSHOTS);
    }
  }

  /** Runs from the end of one snapshot to the end of another, so that cycles are whole. */
  private Map<String, Double> measure(Path data, int snapshots)
      throws IOException, InterruptedException {
    awaitSnapshot(data);
    warm = true;
    long startNs = System.nanoTime();
    long snapshotNs = 0;
    for (int i = 0; i < snapshots; i++) {
      snapshotNs += awaitSnapshot(data);
    }
    done.complete(true);
    double seconds = (double) (System.nanoTime() - startNs) / 1e9;
    double p99During = (double) during.getValueAtPercentile(99);
    double p99Outside = (double) outside.getValueAtPercentile(99);
    return Map.of(
        "ops/s", (double) (during.getTotalCount() + outside.getTotalCount()) / seconds,
        "a snapshot, ms", (double) snapshotNs / snapshots / 1e6,
        "p99 during, us", p99During,
        "p99 outside, us", p99Outside,
        "p99 during over outside", p99During / p99Outside);
  }

  /** Returns when the next one ends, with the time that it took. */
  private long awaitSnapshot(Path data) throws IOException, InterruptedException {
    long calledNs = System.nanoTime();
    while (!new DataFiles(data).showSnapshot()) {
      pause(calledNs);
    }
    long beganNs = System.nanoTime();
    snapshotUntilNs = beganNs + LIMIT_NS;
    while (new DataFiles(data).showSnapshot()) {
      pause(calledNs);
    }
    long tookNs = System.nanoTime() - beganNs;
    // A backlog that the snapshot leaves is its cost too, and would flatter it if counted outside.
    while (maxDepth - depth.availablePermits() > CLOSED_DEPTH) {
      pause(calledNs);
    }
    snapshotUntilNs = System.nanoTime();
    return tookNs;
  }

  private void pause(long sinceNs) throws InterruptedException {
    // Throws if a PUT has failed.
    done.getNow(false);
    if (System.nanoTime() - sinceNs > LIMIT_NS) {
      throw new IllegalStateException("no snapshot ended, or the node cannot keep the rate");
    }
    Thread.sleep(POLL_MS);
  }

  private void overwrite(BatonClient client, int keys, byte[] value) {
    SplittableRandom random = new SplittableRandom(1);
    long firstNs = System.nanoTime();
    for (long sent = 0; !done.isDone(); sent++) {
      depth.acquireUninterruptibly();
      long dueNs = rate == 0 ? System.nanoTime() : firstNs + (long) ((double) sent * 1e9 / rate);
      while (dueNs - System.nanoTime() > 0) {
        LockSupport.parkNanos(dueNs - System.nanoTime());
      }
      byte[] key = new byte[Keys.BYTES];
      Keys.write(random.nextInt(keys), ByteBuffer.wrap(key));
      var unused =
          client
              .async()
              .put(key, value)
              .whenComplete(
                  (version, failure) -> {
                    depth.release();
                    if (failure != null) {
                      done.completeExceptionally(failure);
                    } else if (warm && !done.isDone()) {
                      (snapshotUntilNs - dueNs >= 0 ? during : outside)
                          .recordValue((System.nanoTime() - dueNs) / 1000);
                    }
                  });
    }
  }
}
