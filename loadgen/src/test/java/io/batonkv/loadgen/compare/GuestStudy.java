package io.batonkv.loadgen.compare;

import static io.batonkv.loadgen.compare.ChildProcess.number;
import static io.batonkv.loadgen.compare.Testbed.words;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.batonkv.loadgen.check.JavaCommand;
import io.batonkv.loadgen.compare.RatioTable.Contender;
import io.batonkv.loadgen.compare.StoreProcess.Load;
import io.batonkv.loadgen.compare.StoreProcess.LoadResult;
import io.batonkv.loadgen.report.Provenance;
import java.io.File;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.DoubleStream;

/**
 * The studies that need the Soft-RoCE guest, whose devices they name and delete. {@code
 * scripts/benchmark} runs it there, with the launchers' directory, a study and the rounds.
 */
public final class GuestStudy {
  private static final String VERIFIED = "--fabric rdma --workload a --verify --warmup 0 ";
  private static final String TIMED = "--fabric rdma --skip-load --warmup 30s --duration 5s ";

  private final Testbed testbed;
  private final Launchers build;
  private final RatioTable table;

  private GuestStudy(Testbed testbed, Launchers build, RatioTable table) {
    this.testbed = testbed;
    this.build = build;
    this.table = table;
  }

  public static void main(String[] args) throws Exception {
    if (System.getenv("BATON_GUEST") == null) {
      throw new IllegalStateException("these studies run only under scripts/softroce");
    }
    try (Testbed testbed = new Testbed()) {
      RatioTable table = table(args[1], "emulated", Integer.parseInt(args[2]));
      GuestStudy study = new GuestStudy(testbed, Launchers.in(Path.of(args[0])), table);
      switch (args[1]) {
        case "rdma" -> study.besidePerftest();
        case "rails" -> study.rails();
        default -> {
          study.idleQueuePairs(
              Integer.parseInt(System.getenv().getOrDefault("BATON_IDLE_LINKS", "2000")));
          study.churn(System.getenv().getOrDefault("BATON_CONNECTIONS", "10000"));
        }
      }
    }
  }

  /** A table on stdout, under the command that makes it. */
  static RatioTable table(String study, String figure, int rounds) throws IOException {
    Provenance here = Provenance.of(List.of());
    new Provenance("scripts/benchmark " + study, here.version(), here.host())
        .lines()
        .forEach(line -> System.out.println("- " + line));
    RatioTable table =
        new RatioTable(
            new PrintWriter(System.out, true, UTF_8),
            new PrintWriter(System.err, true, UTF_8),
            rounds,
            label -> true);
    table.heading("### " + study + " (" + figure + ")");
    return table;
  }

  private void besidePerftest() throws Exception {
    StoreProcess node = testbed.nodeWithoutLog("Baton", build, "--fabrics rdma");
    node.run(VERIFIED + "--depth 64 --duration 20s");
    String gets = TIMED + "--workload c --depth ";
    table.row(
        "GET, depth 16",
        List.of(
            new Contender("Baton", () -> Map.of("ops/s", node.run(gets + 16).get("opsPerSecond"))),
            perftest("ib_read_bw", "--tx-depth=16 --duration=6", "ops/s", 1e6)));
    table.row(
        "GET, depth 1",
        List.of(
            new Contender(
                "Baton", () -> Map.of("p50, us", node.run(gets + 1).latencyMicros("p50"))),
            perftest("ib_read_lat", "--iters=10000", "p50, us", 1)));
    table.row(
        "PUT, depth 64",
        List.of(
            new Contender(
                "Baton",
                () ->
                    Map.of(
                        "ops/s",
                        node.run(TIMED + "--workload write --depth 64").get("opsPerSecond"))),
            perftest("ib_send_bw", "--tx-depth=64 --duration=6", "ops/s", 1e6)));
    double before = counted("rdma_sends", "");
    LoadResult result = node.run(gets + 16);
    // The SENDs are the whole run's, warm-up included, so their share is an upper bound.
    print(
        "GET, depth 16",
        Map.of(
            "one-sided share", result.get("oneSidedGetShare"),
            "READs a GET", result.get("readsPerGet"),
            "SENDs a GET, at most", (counted("rdma_sends", "") - before) / result.get("ops")));
  }

  /** Its fifth column is millions of messages a second, or for a latency the median in us. */
  private Contender perftest(String tool, String flags, String figure, double scale) {
    String line = "--rdma_cm --size=64 --CPU-freq " + flags;
    return new Contender(
        tool,
        () -> {
          for (int tries = 1; ; tries++) {
            try (ChildProcess server =
                testbed.start(tool, words(List.of(tool), line + " --ib-dev=rxe0"))) {
              SECONDS.sleep(2);
              server.requireAlive();
              String output = testbed.run(words(List.of(tool), line + " 192.0.2.1"));
              return Map.of(
                  figure,
                  scale * number("(?m)^ *64(?:\\h+\\S+){3}\\h+([0-9.]*[1-9][0-9.]*)", output));
            } catch (IOException e) {
              // On Soft-RoCE a tool sometimes ends with no result.
              if (tries == 3) {
                throw e;
              }
            }
          }
        });
  }

  private void rails() throws Exception {
    StoreProcess node = testbed.nodeWithoutLog("Baton", build, "--fabrics rdma");
    Load load = begin(node, "--value-size 1m --keys 16 --duration 90s");
    packets("Both rails", 20);
    rdma("link delete rxe1");
    packets("rxe1 deleted", 10);
    rdma("link add rxe1 type rxe netdev rail1");
    packets("rxe1 added again", 15);
    packets("Later", 20);
    print(
        "One verifying client of 1 MiB values",
        Map.of("operations, none failed", load.finish().get("ops")));
  }

  private void packets(String label, int seconds) throws Exception {
    double first = -counted("sent_pkts", "rxe0");
    double second = -counted("sent_pkts", "rxe1");
    SECONDS.sleep(seconds);
    first += counted("sent_pkts", "rxe0");
    second += counted("sent_pkts", "rxe1");
    if (first + second == 0) {
      throw new IOException("nothing was sent in " + seconds + " s: " + label);
    }
    print(
        label + ", " + seconds + " s",
        Map.of("packets", first + second, "on rxe1, %", 100 * second / (first + second)));
  }

  private void idleQueuePairs(int links) throws Exception {
    StoreProcess node = watchedNode();
    String flags = "--keys " + 2 * links + " --depth 1 --duration 1h --clients ";
    // The same keys from a few links first, so that only what links cost is left to grow.
    Load few = begin(node, flags + 4);
    SECONDS.sleep(5);
    few.process().kill();
    Map<String, Double> bare = holdingsWithoutLinks(node);
    // The links work first, as real ones would have, and fall idle when their process is stopped.
    Load many = begin(node, flags + links);
    SECONDS.sleep(15);
    testbed.run(List.of("sh", "-c", "kill -STOP " + many.process().pid()));
    Map<String, Double> grown = holdings(node);
    many.process().kill();
    if (grown.get("queue pairs") != links) {
      throw new IOException(
          "the node had " + grown.get("queue pairs") + " queue pairs, not " + links);
    }
    grown.replaceAll((name, value) -> (value - bare.get(name)) / links);
    print("For each of " + links + " idle links", grown);
    node.kill();
  }

  /** On a new node, since one that has had many links has spare memory that would hide a leak. */
  private void churn(String connections) throws Exception {
    StoreProcess node = watchedNode();
    node.server();
    List<String> client =
        words(JavaCommand.likeThisJvm("io.batonkv.transport.rdma.Churn"), node.hostAndPort());
    testbed.run(words(client, "200"));
    Map<String, Double> before = holdingsWithoutLinks(node);
    String output = testbed.run(words(client, connections));
    Map<String, Double> grown = holdingsWithoutLinks(node);
    grown.replaceAll((name, value) -> value - before.get(name));
    print("Left by " + connections + " connections", grown);
    System.out.println();
    output.lines().filter(line -> line.startsWith("The client")).forEach(System.out::println);
  }

  /** The script has its JVM track native memory. */
  private StoreProcess watchedNode() throws Exception {
    return testbed.nodeWithoutLog("Baton", build, "--fabrics rdma --region-size 16m");
  }

  private Map<String, Double> holdingsWithoutLinks(StoreProcess node) throws Exception {
    for (int waited = 0; waited < 120 && queuePairs(node) > 0; waited++) {
      SECONDS.sleep(1);
    }
    return holdings(node);
  }

  private Map<String, Double> holdings(StoreProcess node) throws Exception {
    Path proc = Path.of("/proc/" + node.server().pid());
    Map<String, Double> held = new HashMap<>();
    held.put("queue pairs", queuePairs(node));
    held.put("heap, B", node.heapBytes());
    held.put(
        "direct, B",
        number(" Other \\(.*committed=(\\d+)", node.jcmd("VM.native_memory summary scale=b")));
    held.put("direct as pinned pages, B", node.server().statusBytes("VmPin"));
    held.put(
        "the provider's queues, B",
        Pattern.compile("(?m)^(\\w+)-(\\w+) .*infiniband")
            .matcher(Files.readString(proc.resolve("maps")))
            .results()
            .mapToDouble(
                range ->
                    (double)
                        (Long.parseLong(range.group(2), 16) - Long.parseLong(range.group(1), 16)))
            .sum());
    held.put(
        "kernel slab of both ends, B",
        1024 * number("SUnreclaim: *(\\d+)", Files.readString(Path.of("/proc/meminfo"))));
    // Last, because the first jcmd leaves the JVM a socket.
    held.put("descriptors", (double) proc.resolve("fd").toFile().list().length);
    return held;
  }

  /** The kernel calls the thread that made a queue pair its pid. */
  private double queuePairs(StoreProcess node) throws Exception {
    List<String> threads = List.of(new File("/proc/" + node.server().pid() + "/task").list());
    return (double)
        numbers(" type RC .* pid (\\d+)", rdma("resource show qp"))
            .filter(id -> threads.contains("" + (long) id))
            .count();
  }

  private static Load begin(StoreProcess node, String flags) throws Exception {
    Load load = node.start(VERIFIED + flags);
    load.process().awaitOutput("ops/s");
    return load;
  }

  /** The kernel's counter, over the devices whose names begin so. One that is gone has none. */
  private double counted(String counter, String device) throws Exception {
    return numbers("link " + device + ".*\\b" + counter + " (\\d+)", rdma("statistic show")).sum();
  }

  private static DoubleStream numbers(String pattern, String text) {
    return Pattern.compile(pattern)
        .matcher(text)
        .results()
        .mapToDouble(found -> Double.parseDouble(found.group(1)));
  }

  private String rdma(String arguments) throws Exception {
    return testbed.run(words(List.of("timeout", "30", "rdma"), arguments));
  }

  private void print(String label, Map<String, Double> figures) throws Exception {
    table.row(label, 1, List.of(new Contender("Baton", () -> figures)));
  }
}
