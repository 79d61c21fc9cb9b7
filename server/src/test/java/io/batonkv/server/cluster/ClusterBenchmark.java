package io.batonkv.server.cluster;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;

import io.batonkv.client.BatonClient;
import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.NodeAddresses;
import io.batonkv.protocol.map.Placement;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.server.ops.AdminClient;
import io.batonkv.server.ops.ClusterStatus;
import io.batonkv.transport.connect.DialSettings;
import io.batonkv.transport.connect.Secret;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;

/**
 * Measures a cluster of node processes at their default settings, for {@code scripts/benchmark
 * cluster}. The arguments are the scripts' directory, an empty one for the data, the part, and for
 * {@code steady} its duration.
 */
public final class ClusterBenchmark implements AutoCloseable {
  private static final int FIRST_PORT = 27_400;
  private static final int ROUNDS = 3;
  private static final int STOCK = 500_000;

  private final Path scripts;
  private final Path scratch;
  private final Map<Integer, Process> nodes = new ConcurrentHashMap<>();
  private final AdminClient admin =
      new AdminClient(NodeAddresses.parse(address(0)), Secret.NONE, DialSettings.DEFAULT_TIMEOUT);

  private ClusterBenchmark(Path scripts, Path scratch) {
    this.scripts = scripts;
    this.scratch = scratch;
    Runtime.getRuntime().addShutdownHook(new Thread(this::killAll));
  }

  public static void main(String[] args) throws Exception {
    try (ClusterBenchmark benchmark = new ClusterBenchmark(Path.of(args[0]), Path.of(args[1]))) {
      switch (args[2]) {
        case "failover" -> benchmark.failover();
        case "steady" -> benchmark.steady(args[3]);
        case "growth" -> benchmark.growth();
        default -> throw new IllegalArgumentException("the parts are failover, steady and growth");
      }
    }
  }

  @Override
  public void close() {
    admin.close();
    killAll();
  }

  private void failover() throws Exception {
    startCluster(5);
    System.out.println(
        "measured: the longest write, in ms, to shards of which the killed node was");
    try (Counters counters = new Counters(BatonClient.connect(address(0)), 50)) {
      for (int round = 0; round < 2 * ROUNDS; round++) {
        SECONDS.sleep(10);
        ClusterStatus before = Clusters.awaitHealthy(admin, 5);
        boolean leader = round % 2 == 1;
        int victim =
            IntStream.range(0, 5)
                .filter(n -> (Clusters.idAt(before, port(n)) == before.leader()) == leader)
                .findFirst()
                .orElseThrow();
        IntStream.range(0, Shards.COUNT).forEach(counters::takeLongestMs);
        nodes.remove(victim).destroyForcibly().waitFor();
        counters.awaitProgress();
        long id = Clusters.idAt(before, port(victim));
        Map<String, Long> longest = new TreeMap<>();
        for (int shard = 0; shard < Shards.COUNT; shard++) {
          Placement was = before.map().shards().get(shard);
          String role =
              was.primary() == id ? "primary" : was.stateOf(id) != null ? "backup" : "neither";
          longest.merge(role, counters.takeLongestMs(shard), Math::max);
        }
        System.out.println((leader ? "the leader:   " : "another node: ") + longest);
        start(victim);
      }
      counters.finish();
      System.out.println(counters.total() + " increments, no error, every counter exact");
    }
  }

  private void steady(String duration) throws Exception {
    ClusterStatus before = startCluster(3);
    String flags =
        "run --fabric tcp --workload a --clients 50 --depth 16 --verify --nodes %s --duration %s";
    List<String> command = new ArrayList<>(List.of(scripts.resolve("baton-loadgen").toString()));
    command.addAll(List.of(flags.formatted(address(0), duration).split(" ", -1)));
    assertEquals(0, new ProcessBuilder(command).inheritIO().start().waitFor());
    ClusterStatus after = admin.status();
    System.out.printf(
        "measured: the map changed %d times under that load, and the leader is %s%n",
        after.map().version() - before.map().version(),
        after.leader() == before.leader() ? "the same" : "another");
    assertEquals(before.map().version(), after.map().version(), logs());
  }

  private void growth() throws Exception {
    startCluster(1);
    try (BatonClient client = BatonClient.connect(address(0));
        Counters counters = new Counters(BatonClient.connect(address(0)), 10)) {
      Clusters.stock(client, STOCK);
      System.out.println(
          "measured: " + STOCK + " entries, and increments to every shard throughout");
      for (int size : List.of(2, 3, 4, 5, 4, 3)) {
        ClusterStatus before = admin.status();
        long startNs = System.nanoTime();
        if (size > nodes.size()) {
          start(size - 1);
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

  private ClusterStatus startCluster(int size) throws Exception {
    for (int n = 0; n < size; n++) {
      start(n);
    }
    return Clusters.awaitHealthy(admin, size);
  }

  private void start(int n) throws IOException {
    Process node =
        new ProcessBuilder(
                scripts.resolve("baton").toString(),
                "server",
                "--fabrics=tcp",
                "--port=" + port(n),
                "--data-dir=" + scratch.resolve("data-" + n),
                "--join=" + address(0))
            .redirectError(ProcessBuilder.Redirect.appendTo(scratch.resolve("log").toFile()))
            .start();
    nodes.put(n, node);
    assertNotNull(node.inputReader().readLine(), logs());
  }

  private String logs() throws IOException {
    return Files.readString(scratch.resolve("log"));
  }

  private void killAll() {
    nodes.values().forEach(node -> node.destroyForcibly().onExit().join());
  }

  private static int port(int n) {
    return FIRST_PORT + 10 * n;
  }

  private static String address(int n) {
    return "127.0.0.1:" + port(n);
  }
}
