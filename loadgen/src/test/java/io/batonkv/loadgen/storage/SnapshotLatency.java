package io.batonkv.loadgen.storage;

import static java.util.concurrent.TimeUnit.MINUTES;

import io.batonkv.client.BatonClient;
import io.batonkv.loadgen.load.Keys;
import io.batonkv.server.crash.DataFiles;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Locale;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.LockSupport;
import org.HdrHistogram.Histogram;
import org.HdrHistogram.SynchronizedHistogram;

/**
 * Overwrites a node's keys, and prints as JSON the latency of the PUTs that overlapped a snapshot
 * and of the others. {@code scripts/benchmark storage} runs it, with these arguments: the node's
 * address and data directory, the number of keys, the value size, the number of snapshots to last
 * for, and PUTs a second or 0 for a closed loop.
 */
public final class SnapshotLatency {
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
    SnapshotLatency run = new SnapshotLatency(Double.parseDouble(args[5]));
    try (BatonClient client =
        BatonClient.builder()
            .nodes(args[0])
            .fabric("tcp")
            .timeout(Duration.ofMinutes(1))
            .connect()) {
      int keys = Integer.parseInt(args[2]);
      byte[] value = new byte[Integer.parseInt(args[3])];
      Thread load = new Thread(() -> run.overwrite(client, keys, value));
      load.setDaemon(true);
      load.setUncaughtExceptionHandler((dead, thrown) -> run.done.completeExceptionally(thrown));
      load.start();
      run.measure(Path.of(args[1]), Integer.parseInt(args[4]));
    }
  }

  /** Runs from the end of one snapshot to the end of another, so that cycles are whole. */
  private void measure(Path data, int snapshots) throws IOException, InterruptedException {
    awaitSnapshot(data);
    warm = true;
    long startNs = System.nanoTime();
    long snapshotNs = 0;
    for (int i = 0; i < snapshots; i++) {
      snapshotNs += awaitSnapshot(data);
    }
    done.complete(true);
    double seconds = (double) (System.nanoTime() - startNs) / 1e9;
    System.out.printf(
        Locale.ROOT,
        "{\"opsPerSecond\": %.0f, \"snapshotMillis\": %d, %s, %s}%n",
        (double) (during.getTotalCount() + outside.getTotalCount()) / seconds,
        snapshotNs / snapshots / 1_000_000,
        fields("during", during),
        fields("outside", outside));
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

  private static String fields(String name, Histogram micros) {
    return String.format(
        Locale.ROOT,
        "\"%1$sOps\": %2$d, \"%1$sP50\": %3$d, \"%1$sP99\": %4$d, \"%1$sMax\": %5$d",
        name,
        micros.getTotalCount(),
        micros.getValueAtPercentile(50),
        micros.getValueAtPercentile(99),
        micros.getMaxValue());
  }
}
