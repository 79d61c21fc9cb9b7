package io.batonkv.server.lean;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.batonkv.transport.link.Rig;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/**
 * Measures what links cost a node, for {@code scripts/benchmark lean}. The arguments are the
 * launcher, an empty directory, the part, the fabric and the number of links.
 */
public final class LeanBenchmark {
  private static final double MIB = 1 << 20;
  private static final ByteBuffer BYTES = ByteBuffer.wrap(Rig.randomBytes(2 << 20, 1));
  private static final int KEYS = 16;
  private static final int BATCH = 500;
  private static final int ROUNDS = 3;

  private final WatchedNode node;
  private final String fabric;
  private final int links;

  private LeanBenchmark(WatchedNode node, String fabric, int links) {
    this.node = node;
    this.fabric = fabric;
    this.links = links;
  }

  public static void main(String[] args) throws Exception {
    boolean large = args[2].equals("large");
    String flags =
        "--fabrics %s --region-size 16MiB --workers %d"
            .formatted(args[3], args[2].equals("storm") ? 1 : 2);
    if (args[3].equals("rdma")) {
      // One of the guest's rails, so that each client has one link and its values come whole.
      flags += " --rdma-addresses 192.0.2.1";
    }
    try (WatchedNode node =
        new WatchedNode(Path.of(args[0]), Path.of(args[1]), large ? "128m" : "1g", flags)) {
      LeanBenchmark benchmark = new LeanBenchmark(node, args[3], Integer.parseInt(args[4]));
      switch (args[2]) {
        case "memory" -> benchmark.memory();
        case "large" -> benchmark.large();
        case "churn" -> benchmark.churn();
        case "storm" -> {
          try (WatchedNode other =
              new WatchedNode(Path.of(args[0]), Path.of(args[1]), "1g", flags)) {
            benchmark.storm(other);
          }
        }
        default ->
            throw new IllegalArgumentException("the parts are memory, large, churn and storm");
      }
    }
  }

  private void memory() throws Exception {
    try (Crowd crowd = new Crowd(node.address, fabric, links)) {
      long before = node.heapBytes() + node.directBytes();
      assertEquals(List.of(), crowd.connect(links));
      work(crowd, 100);
      work(crowd, 40_000);
      long grown = node.heapBytes() + node.directBytes() - before;
      SECONDS.sleep(5);
      Duration cpu = node.cpu();
      SECONDS.sleep(10);
      double share = (double) node.cpu().minus(cpu).toMillis() / 100;
      assertEquals(links, node.gauge("links.open"));
      System.out.printf(
          "%s, %d idle links: heap and direct memory grew by %.1f MiB, %d bytes a link; %.1f%% of a core%n",
          fabric, links, grown / MIB, grown / links, share);
    }
  }

  private void large() throws Exception {
    try (Crowd crowd = new Crowd(node.address, fabric, links)) {
      assertEquals(List.of(), crowd.connect(links));
      // A second round shows what is allocated once the pool is warm. The guest is too slow for it.
      for (boolean put :
          fabric.equals("rdma") ? List.of(true, false) : List.of(true, true, false, false)) {
        long allocated = node.allocatedBytes();
        long startNs = System.nanoTime();
        crowd.call(1, i -> put, i -> i % KEYS, key -> BYTES.slice(key, 1 << 20));
        System.out.printf(
            "%s, %d %s of 1 MiB at once: %.1f s, %.1f MiB allocated, %d links lost%n",
            fabric,
            links,
            put ? "PUTs" : "GETs",
            (System.nanoTime() - startNs) / 1e9,
            (node.allocatedBytes() - allocated) / MIB,
            node.gauge("links.closed"));
      }
      System.out.printf(
          "%s: a heap of 128 MiB, of which %.1f are live; the pool's peak was %.1f of %.0f MiB; %d links stalled%n",
          fabric,
          node.heapBytes() / MIB,
          node.gauge("pool.peak.bytes") / MIB,
          node.gauge("pool.max.bytes") / MIB,
          node.gauge("links.closed.stalled"));
    }
  }

  private void churn() throws Exception {
    try (Crowd crowd = new Crowd(node.address, fabric, BATCH)) {
      // The first links make each worker's own buffers, and the first look at the heap loads
      // classes.
      comeAndGo(crowd, BATCH, true);
      node.heapBytes();
      // A node remembers its latest writers, so that a write sent again takes effect once.
      for (boolean put : List.of(false, true)) {
        long heap = node.heapBytes();
        long descriptors = node.descriptors();
        comeAndGo(crowd, links, put);
        System.out.printf(
            "%s, %d connects and disconnects, each with a %s: heap from %.2f to %.2f MiB, descriptors from %d to %d%n",
            fabric,
            links,
            put ? "PUT" : "GET",
            heap / MIB,
            node.heapBytes() / MIB,
            descriptors,
            node.descriptors());
      }
    }
  }

  private void comeAndGo(Crowd crowd, int count, boolean put) throws Exception {
    for (int done = 0; done < count; done += BATCH) {
      assertEquals(List.of(), crowd.connect(Math.min(BATCH, count - done)));
      crowd.call(1, i -> put, i -> i % KEYS, key -> BYTES.slice(key, 100));
      crowd.disconnect();
    }
    Rig.eventually("the end of every link", () -> node.gauge("links.open") == 0);
    // A selector closes a descriptor at its next look.
    SECONDS.sleep(1);
  }

  /**
   * A storm's own clients take cores and memory from the others. The same storm at another node
   * shows how much of the loss is only that.
   */
  private void storm(WatchedNode other) throws Exception {
    try (Crowd served = new Crowd(node.address, fabric, links)) {
      assertEquals(List.of(), served.connect(links));
      for (int round = 0; round <= ROUNDS; round++) {
        String calm = putRate(served);
        String elsewhere = duringStorm(served, other);
        String here = duringStorm(served, node);
        if (round > 0) {
          System.out.printf(
              "%s, %d links served: %s%n  storm at another node: %s%n  storm at this node:    %s%n",
              fabric, links, calm, elsewhere, here);
        }
      }
      System.out.printf("%s: the node logged %d warnings%n", fabric, node.warnings());
    }
  }

  private String duringStorm(Crowd served, WatchedNode target) throws Exception {
    try (Crowd storm = new Crowd(target.address, fabric, BATCH)) {
      long opened = target.gauge("links.opened");
      long startNs = System.nanoTime();
      CompletableFuture<String> rate = CompletableFuture.supplyAsync(() -> putRate(served));
      while (!rate.isDone()) {
        assertEquals(List.of(), storm.connect(BATCH));
        storm.disconnect();
      }
      double connects =
          (target.gauge("links.opened") - opened) * 1e9 / (System.nanoTime() - startNs);
      return "%s, %.0f connects a second".formatted(rate.join(), connects);
    }
  }

  private String putRate(Crowd crowd) {
    int depth = 16;
    long startNs = System.nanoTime();
    long nowNs = startNs;
    long slowestNs = 0;
    long calls = 0;
    for (; nowNs - startNs < SECONDS.toNanos(3); calls += (long) depth * links) {
      long beganNs = nowNs;
      crowd.call(depth, i -> true, i -> i, key -> BYTES.slice(key, 100));
      nowNs = System.nanoTime();
      slowestNs = Math.max(slowestNs, nowNs - beganNs);
    }
    return "%.0f PUT/s, slowest round of calls %.0f ms"
        .formatted(calls * 1e9 / (nowNs - startNs), slowestNs / 1e6);
  }

  /** Each link PUTs a value and GETs it. */
  private static void work(Crowd crowd, int valueBytes) {
    for (boolean put : List.of(true, false)) {
      crowd.call(1, i -> put, i -> i % KEYS, key -> BYTES.slice(key, valueBytes));
    }
  }
}
