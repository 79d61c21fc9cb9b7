package io.batonkv.server.cluster;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;

import io.batonkv.client.BatonClient;
import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.NodeAddresses;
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
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/**
 * Measures a cluster of node processes at their default settings, for {@code scripts/benchmark
 * cluster}. The arguments are the scripts' directory, an empty one for the data, the part, and for
 * {@code steady} its duration.
 */
public final class ClusterBenchmark implements AutoCloseable {
  private static final int FIRST_PORT = 27_400;
  private static final int ROUNDS = Integer.parseInt(System.getenv().getOrDefault("ROUNDS", "10"));
  private static final int STOCK = 500_000;

  private enum Fault {
    KILLED,
    PAUSED
  }

  /** The longest write to the shards that a node led, and to the rest. */
  private record Delays(long ledMs, long backedUpMs) {}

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
    startCluster(3);
    System.out.printf(
        "measured: the longest write in ms, as the median (and the worst) of %d faults on three nodes%n"
            + "%-28s%-24s%s%n",
        ROUNDS, "the node", "shards that it led", "shards that it backed up");
    try (Counters counters = new Counters(BatonClient.connect(address(0)), 50)) {
      for (Fault fault : Fault.values()) {
        for (boolean leader : List.of(false, true)) {
          List<Delays> rounds = new ArrayList<>();
          for (int round = 0; round < ROUNDS; round++) {
            rounds.add(strike(counters, fault, leader));
          }
          System.out.printf(
              "%-28s%-24s%s%n",
              fault.name().toLowerCase(Locale.ROOT) + (leader ? ", the voters' leader" : ""),
              summary(rounds.stream().mapToLong(Delays::ledMs)),
              summary(rounds.stream().mapToLong(Delays::backedUpMs)));
        }
      }
      counters.finish();
      System.out.println(counters.total() + " increments, no error, every counter exact");
    }
  }

  /** Strikes one node of a healthy cluster, and brings it back once every shard serves again. */
  private Delays strike(Counters counters, Fault fault, boolean leader) throws Exception {
    Clusters.awaitHealthy(admin, 3);
    SECONDS.sleep(3);
    ClusterStatus before = Clusters.awaitHealthy(admin, 3);
    int victim =
        IntStream.range(0, 3)
            .filter(n -> (Clusters.idAt(before, port(n)) == before.leader()) == leader)
            .findFirst()
            .orElseThrow();
    IntStream.range(0, Shards.COUNT).forEach(counters::takeLongestMs);
    signal(victim, fault == Fault.KILLED ? "KILL" : "STOP");
    counters.awaitProgress();
    long id = Clusters.idAt(before, port(victim));
    long[] longestMs = new long[2];
    for (int shard = 0; shard < Shards.COUNT; shard++) {
      int kind = before.map().shards().get(shard).primary() == id ? 0 : 1;
      longestMs[kind] = Math.max(longestMs[kind], counters.takeLongestMs(shard));
    }
    if (fault == Fault.KILLED) {
      nodes.remove(victim).waitFor();
      start(victim);
    } else {
      signal(victim, "CONT");
    }
    return new Delays(longestMs[0], longestMs[1]);
  }

  private void signal(int node, String name) throws Exception {
    String command = "kill -" + name + " " + nodes.get(node).pid();
    assertEquals(0, new ProcessBuilder("sh", "-c", command).start().waitFor());
  }

  private static String summary(LongStream delaysMs) {
    long[] sorted = delaysMs.sorted().toArray();
    long median = (sorted[(sorted.length - 1) / 2] + sorted[sorted.length / 2]) / 2;
    return median + " (" + sorted[sorted.length - 1] + ")";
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
