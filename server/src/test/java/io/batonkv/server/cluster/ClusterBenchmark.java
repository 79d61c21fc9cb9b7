package io.batonkv.server.cluster;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;

import io.batonkv.client.BatonClient;
import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.NodeAddresses;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.server.ops.AdminClient;
import io.batonkv.server.ops.ClusterStatus;
import io.batonkv.transport.connect.Credentials;
import io.batonkv.transport.connect.DialSettings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;

/**
 * Measures a cluster of node processes at their default settings, for {@code scripts/benchmark
 * cluster}. The arguments are the scripts' directory, an empty one for the data, the part, and for
 * {@code steady} its duration.
 */
public final class ClusterBenchmark implements AutoCloseable {
  private static final int FIRST_PORT = 27_400;
  private static final int BUSY_LOOPS = 8;
  private static final Path LOAD_AVERAGES = Path.of("/proc/loadavg");
  private static final int STOCK = 500_000;

  private final Path scripts;
  private final Path scratch;
  private final Map<Integer, Process> nodes = new ConcurrentHashMap<>();
  private final List<Process> busyLoops = new CopyOnWriteArrayList<>();
  private final AdminClient admin = adminOf(0);

  private ClusterBenchmark(Path scripts, Path scratch) {
    this.scripts = scripts;
    this.scratch = scratch;
    Runtime.getRuntime().addShutdownHook(new Thread(this::killAll));
  }

  public static void main(String[] args) throws Exception {
    try (ClusterBenchmark benchmark = new ClusterBenchmark(Path.of(args[0]), Path.of(args[1]))) {
      switch (args[2]) {
        case "steady" -> benchmark.steady(args[3]);
        case "growth" -> benchmark.growth();
        default -> throw new IllegalArgumentException("the parts are steady and growth");
      }
    }
  }

  @Override
  public void close() {
    admin.close();
    killAll();
  }

  /** Two clusters run beside busy loops, the first idle and the second under full load. */
  private void steady(String duration) throws Exception {
    try (AdminClient loaded = adminOf(3)) {
      List<AdminClient> clusters = List.of(admin, loaded);
      List<ClusterStatus> before = List.of(startCluster(admin, 0, 3), startCluster(loaded, 3, 3));
      for (int i = 0; i < BUSY_LOOPS; i++) {
        busyLoops.add(new ProcessBuilder("sh", "-c", "while :; do :; done").start());
      }
      String flags =
          "run --fabric tcp --workload a --clients 50 --depth 16 --verify --nodes %s --duration %s";
      List<String> command = new ArrayList<>(List.of(scripts.resolve("baton-loadgen").toString()));
      command.addAll(List.of(flags.formatted(address(3), duration).split(" ", -1)));
      int loadStatus = new ProcessBuilder(command).inheritIO().start().waitFor();

      System.out.print("measured: the load averages are " + Files.readString(LOAD_AVERAGES));
      long allChanges = 0;
      for (int i = 0; i < clusters.size(); i++) {
        ClusterStatus after = clusters.get(i).status();
        long changes = after.map().version() - before.get(i).map().version();
        System.out.printf(
            "%s: the map changed %d times, the leader is %s, and %d leases lapsed%n",
            i == 0 ? "idle" : "loaded",
            changes,
            after.leader() == before.get(i).leader() ? "the same" : "another",
            logOf(3 * i).lines().filter(line -> line.contains("lost its lease")).count());
        allChanges += changes;
      }
      assertEquals(0, allChanges, logOf(0) + logOf(3));
      assertEquals(0, loadStatus);
    }
  }

  private void growth() throws Exception {
    startCluster(admin, 0, 1);
    try (BatonClient client = BatonClient.connect(address(0));
        Counters counters = new Counters(BatonClient.connect(address(0)), 10)) {
      Clusters.stock(client, STOCK);
      System.out.println(
          "measured: " + STOCK + " entries, and increments to every shard throughout");
      for (int size : List.of(2, 3, 4, 5, 4, 3)) {
        ClusterStatus before = admin.status();
        long startNs = System.nanoTime();
        if (size > nodes.size()) {
          start(size - 1, 0);
        } else {
          int leaving = 4 - size;
          admin.remove(Clusters.idAt(before, port(leaving)), false);
          assertEquals(0, nodes.remove(leaving).waitFor());
        }
        ClusterStatus after = Clusters.awaitHealthy(admin, size);
        System.out.printf(
            "%d nodes after %.1f s: %d copies made, primaries within %.1f%% of even, longest write %d ms%n",
            size,
            (System.nanoTime() - startNs) / 1e9,
            copiesMade(before.map(), after.map()),
            100 * Clusters.unevenness(after),
            IntStream.range(0, Shards.COUNT)
                .mapToLong(counters::takeLongestMs)
                .max()
                .orElseThrow());
      }
      counters.finish();
      // The first client has been idle, and the only node that it knows has left.
      try (BatonClient late = BatonClient.connect(address(4))) {
        Clusters.verifyStock(late, STOCK);
      }
      System.out.println(counters.total() + " increments, no error, every counter and entry exact");
    }
  }

  private static long copiesMade(ClusterMap before, ClusterMap after) {
    return IntStream.range(0, Shards.COUNT)
        .mapToLong(
            shard ->
                after.shards().get(shard).copies().stream()
                    .filter(copy -> before.shards().get(shard).stateOf(copy.node()) == null)
                    .count())
        .sum();
  }

  private ClusterStatus startCluster(AdminClient its, int first, int size) throws Exception {
    for (int n = first; n < first + size; n++) {
      start(n, first);
    }
    return Clusters.awaitHealthy(its, size);
  }

  /** The nodes of a cluster share a log, which is named after the first. */
  private void start(int n, int first) throws IOException {
    Process node =
        new ProcessBuilder(
                scripts.resolve("baton").toString(),
                "server",
                "--fabrics=tcp",
                "--port=" + port(n),
                "--data-dir=" + scratch.resolve("data-" + n),
                "--join=" + address(first))
            .redirectError(
                ProcessBuilder.Redirect.appendTo(scratch.resolve("log-" + first).toFile()))
            .start();
    nodes.put(n, node);
    assertNotNull(node.inputReader().readLine(), logOf(first));
  }

  private String logOf(int first) throws IOException {
    return Files.readString(scratch.resolve("log-" + first));
  }

  private static AdminClient adminOf(int n) {
    return new AdminClient(
        NodeAddresses.parse(address(n)), Credentials.NONE, DialSettings.DEFAULT_TIMEOUT);
  }

  private void killAll() {
    busyLoops.forEach(Process::destroyForcibly);
    nodes.values().forEach(node -> node.destroyForcibly().onExit().join());
  }

  private static int port(int n) {
    return FIRST_PORT + 10 * n;
  }

  private static String address(int n) {
    return "127.0.0.1:" + port(n);
  }
}
