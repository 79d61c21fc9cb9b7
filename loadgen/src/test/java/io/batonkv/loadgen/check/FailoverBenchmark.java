package io.batonkv.loadgen.check;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.SECONDS;
import static java.util.stream.Collectors.joining;
import static org.junit.jupiter.api.Assertions.assertNotNull;

import io.batonkv.client.BatonClient;
import io.batonkv.protocol.map.NodeAddresses;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.server.cluster.Clusters;
import io.batonkv.server.cluster.Counters;
import io.batonkv.server.config.ExitStatus;
import io.batonkv.server.config.Spelling;
import io.batonkv.server.ops.AdminClient;
import io.batonkv.server.ops.ClusterStatus;
import io.batonkv.transport.connect.Credentials;
import io.batonkv.transport.connect.DialSettings;
import io.batonkv.transport.connect.Secret;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/**
 * Times the writes to a cluster while one of its three nodes fails, for {@code scripts/benchmark
 * cluster failover}. The nodes have their default settings, and each has a host in a {@link
 * Sandbox}. The arguments are the scripts' directory, an empty one for the data, and the rows to
 * measure, or none for all.
 */
public final class FailoverBenchmark implements AutoCloseable {
  private static final int NODES = 3;
  private static final int ROUNDS = Integer.parseInt(System.getenv().getOrDefault("ROUNDS", "10"));
  private static final int FIRST_PORT = 27_400;
  private static final int REST_MS = 50;
  private static final int CALM_SECONDS = 3;
  private static final String LEADER = "-leader";

  private enum Failure {
    /** It shows the host's own pauses. */
    NONE,
    KILL,
    PAUSE,
    CUT_OFF,
    HUNG_DISK
  }

  /** The longest write to the shards that a node led, and to the rest. */
  private record Delays(long ledMs, long backedUpMs) {}

  private final Path scripts;
  private final Path scratch;
  private final byte[] secret = UUID.randomUUID().toString().getBytes(UTF_8);
  private final NamespaceNetwork network = new NamespaceNetwork();
  private final FaultLibrary library = new FaultLibrary();
  private final NetworkHost clientHost = network.addHost("client");
  private final List<NetworkHost> hosts = new ArrayList<>();
  private final List<FaultLibrary.Controls> disks = new ArrayList<>();
  private final Map<Integer, Process> nodes = new HashMap<>();

  private FailoverBenchmark(Path scripts, Path scratch) throws Exception {
    this.scripts = scripts;
    this.scratch = scratch;
    Files.write(scratch.resolve("secret"), secret);
    for (int n = 0; n < NODES; n++) {
      hosts.add(network.addHost("n" + n));
      disks.add(library.newControls("n" + n));
    }
  }

  public static void main(String[] args) throws Exception {
    if (!Sandbox.isInside()) {
      System.exit(Sandbox.find().run(FailoverBenchmark.class, List.of(args)));
    }
    Sandbox.exitWithTheOutside(ExitStatus.COULD_NOT);
    List<String> rows = new ArrayList<>(List.of(args).subList(2, args.length));
    if (rows.isEmpty()) {
      for (Failure failure : Failure.values()) {
        rows.addAll(List.of(Spelling.of(failure), Spelling.of(failure) + LEADER));
      }
    }
    rows.forEach(FailoverBenchmark::failureOf);
    try (FailoverBenchmark benchmark = new FailoverBenchmark(Path.of(args[0]), Path.of(args[1]))) {
      benchmark.measure(rows);
    }
  }

  @Override
  public void close() throws IOException {
    nodes.values().forEach(node -> node.destroyForcibly().onExit().join());
    library.close();
    network.close();
  }

  private static Failure failureOf(String row) {
    return Spelling.choose(row.replace(LEADER, ""), List.of(Failure.values()));
  }

  private void measure(List<String> rows) throws Exception {
    for (int n = 0; n < NODES; n++) {
      start(n);
    }
    for (int n = 0; n < NODES; n++) {
      awaitReady(n);
    }
    System.out.printf(
        "measured: the longest write in ms, as the median (and each) of %d faults%n", ROUNDS);
    BatonClient.Builder client = BatonClient.builder().nodes(addresses()).secret(secret);
    try (AdminClient admin =
            new AdminClient(
                NodeAddresses.parse(addresses()),
                Credentials.of(Secret.of(secret)),
                DialSettings.DEFAULT_TIMEOUT);
        Counters counters =
            new Counters(
                clientHost.call(client.timeout(Duration.ofMinutes(1))::connect), REST_MS)) {
      // The nodes' compilers take most of two cores at first.
      SECONDS.sleep(3L * CALM_SECONDS);
      for (String row : rows) {
        List<Delays> rounds = new ArrayList<>();
        for (int round = 0; round < ROUNDS; round++) {
          rounds.add(strike(admin, counters, failureOf(row), row.endsWith(LEADER)));
        }
        System.out.printf(
            "%s: shards that it led %s; shards that it backed up %s%n",
            row,
            summary(rounds.stream().mapToLong(Delays::ledMs)),
            summary(rounds.stream().mapToLong(Delays::backedUpMs)));
      }
      counters.finish();
      System.out.println(counters.total() + " increments, no error, every counter exact");
    }
  }

  /** Strikes one node of a healthy cluster, and brings it back once every shard serves again. */
  private Delays strike(AdminClient admin, Counters counters, Failure failure, boolean leader)
      throws Exception {
    Clusters.awaitHealthy(admin, NODES);
    SECONDS.sleep(CALM_SECONDS);
    ClusterStatus before = Clusters.awaitHealthy(admin, NODES);
    int victim =
        IntStream.range(0, NODES)
            .filter(n -> (Clusters.idAt(before, port(n)) == before.leader()) == leader)
            .findFirst()
            .orElseThrow();
    IntStream.range(0, Shards.COUNT).forEach(counters::takeLongestMs);
    FaultEnd end = inject(failure, victim);
    SECONDS.sleep(1);
    counters.awaitProgress();

    long id = Clusters.idAt(before, port(victim));
    long[] longestMs = new long[2];
    for (int shard = 0; shard < Shards.COUNT; shard++) {
      int kind = before.map().shards().get(shard).primary() == id ? 0 : 1;
      longestMs[kind] = Math.max(longestMs[kind], counters.takeLongestMs(shard));
    }
    end.run();
    return new Delays(longestMs[0], longestMs[1]);
  }

  private FaultEnd inject(Failure failure, int victim) throws Exception {
    Process process = nodes.get(victim);
    return switch (failure) {
      case NONE -> FaultEnd.NONE;
      case KILL -> {
        process.destroyForcibly().waitFor();
        yield () -> {
          start(victim);
          awaitReady(victim);
        };
      }
      case PAUSE -> {
        Shell.run("kill -STOP " + process.pid());
        yield () -> Shell.run("kill -CONT " + process.pid());
      }
      case CUT_OFF -> {
        List<NetworkHost> others = new ArrayList<>(hosts);
        others.set(victim, clientHost);
        yield network.cut(List.of(hosts.get(victim)), others, true)::heal;
      }
      case HUNG_DISK -> {
        disks.get(victim).setDiskDelays(FaultLibrary.FOR_EVER, Duration.ZERO);
        yield () -> disks.get(victim).setDiskDelays(Duration.ZERO, Duration.ZERO);
      }
    };
  }

  private static String summary(LongStream delaysMs) {
    long[] each = delaysMs.toArray();
    long[] sorted = LongStream.of(each).sorted().toArray();
    long median = (sorted[(sorted.length - 1) / 2] + sorted[sorted.length / 2]) / 2;
    return median + LongStream.of(each).mapToObj(Long::toString).collect(joining(" ", " (", ")"));
  }

  private void start(int n) throws IOException, InterruptedException {
    ProcessBuilder node =
        new ProcessBuilder(
                scripts.resolve("baton").toString(),
                "server",
                "--fabrics=tcp",
                "--bind=" + hosts.get(n).address(),
                "--port=" + port(n),
                "--secret-file=" + scratch.resolve("secret"),
                "--data-dir=" + scratch.resolve("data-" + n),
                "--join=" + addresses())
            .redirectError(ProcessBuilder.Redirect.appendTo(log(n).toFile()));
    node.environment().putAll(disks.get(n).environment());
    nodes.put(n, hosts.get(n).start(node));
  }

  private void awaitReady(int n) throws IOException {
    assertNotNull(nodes.get(n).inputReader().readLine(), Files.readString(log(n)));
  }

  private Path log(int n) {
    return scratch.resolve("log-" + n);
  }

  private String addresses() {
    return IntStream.range(0, NODES)
        .mapToObj(n -> hosts.get(n).address() + ":" + port(n))
        .collect(joining(","));
  }

  private static int port(int n) {
    return FIRST_PORT + 10 * n;
  }
}
