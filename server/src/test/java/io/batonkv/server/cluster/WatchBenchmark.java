package io.batonkv.server.cluster;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;

import io.batonkv.client.BatonClient;
import io.batonkv.client.Watch;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.stream.IntStream;

/**
 * Measures a node with 1,000 watchers beside one with none, for {@code scripts/benchmark watches}.
 * Each watcher has a prefix and a thread of its own, and twenty share a client. The arguments are
 * the launcher, an empty directory, the fabric, and more flags for the nodes.
 */
public final class WatchBenchmark implements AutoCloseable {
  private static final int FIRST_PORT = 27_470;
  private static final int WATCHERS = 1000;
  private static final int WATCHERS_PER_CLIENT = 20;
  private static final int PUTS = 1500;
  private static final int ROUNDS = 60;
  private static final long ROUND_NS = MILLISECONDS.toNanos(100);
  private static final byte[] VALUE = new byte[100];

  private final String launcher;
  private final Path scratch;
  private final String fabric;
  private final List<String> flags;
  private final List<Process> nodes = new ArrayList<>();
  private final BlockingQueue<Long> arrivalsNs = new LinkedBlockingQueue<>();
  private final SplittableRandom random = new SplittableRandom(1);

  /** No watcher's prefix has them, but they sort among those prefixes, which is the worst case. */
  private final List<byte[]> unwatched =
      IntStream.range(0, WATCHERS).mapToObj(i -> bytes("user/" + i + ":other")).toList();

  private WatchBenchmark(String launcher, Path scratch, String fabric, List<String> flags) {
    this.launcher = launcher;
    this.scratch = scratch;
    this.fabric = fabric;
    this.flags = flags;
  }

  public static void main(String[] args) throws Exception {
    try (WatchBenchmark benchmark =
        new WatchBenchmark(
            args[0], Path.of(args[1]), args[2], List.of(args).subList(3, args.length))) {
      benchmark.run();
    }
    System.exit(0);
  }

  @Override
  public void close() {
    nodes.forEach(Process::destroy);
    nodes.forEach(node -> node.onExit().join());
  }

  private void run() throws Exception {
    BatonClient plain = connect(start());
    int port = start();
    BatonClient watched = connect(port);
    for (int first = 0; first < WATCHERS; first += WATCHERS_PER_CLIENT) {
      BatonClient client = connect(port);
      for (int i = first; i < first + WATCHERS_PER_CLIENT; i++) {
        follow(client.watch(bytes("user/" + i + "/")));
      }
    }
    String row = "measured, " + fabric + " " + flags + ": ";
    double[] ratios = new double[ROUNDS];
    // The first two thirds of the rounds warm up, and every other one has the nodes in the other
    // order.
    for (int round = -2 * ROUNDS; round < ROUNDS; round++) {
      double first = putsPerSecond(round % 2 == 0 ? watched : plain);
      double second = putsPerSecond(round % 2 == 0 ? plain : watched);
      ratios[Math.max(0, round)] = round % 2 == 0 ? first / second : second / first;
    }
    Arrays.sort(ratios);
    System.out.printf(
        "%sunwatched writes go at %.3f of the rate with no watcher (quartiles %.3f and %.3f)%n",
        row, ratios[ROUNDS / 2], ratios[ROUNDS / 4], ratios[3 * ROUNDS / 4]);
    measureLatency(watched);
    measureLatency(watched);
    for (int round = 0; round < 3; round++) {
      System.out.println(row + measureLatency(watched));
    }
    assertEquals(0, arrivalsNs.size());
  }

  /** Both times run from the call of a PUT. The PUT that is timed wakes no watcher. */
  private String measureLatency(BatonClient client) throws InterruptedException {
    long[] putNs = new long[PUTS];
    long[] changeNs = new long[PUTS];
    for (int i = 0; i < PUTS; i++) {
      int watcher = random.nextInt(WATCHERS);
      byte[] key = bytes("user/" + watcher + "/name");
      long startNs = System.nanoTime();
      client.put(key, VALUE);
      changeNs[i] = arrivalsNs.take() - startNs;
      // This one leaves the watcher the time to ask again.
      client.put(unwatched.get(watcher), VALUE);
      startNs = System.nanoTime();
      client.put(unwatched.get(watcher), VALUE);
      putNs[i] = System.nanoTime() - startNs;
    }
    Arrays.sort(putNs);
    Arrays.sort(changeNs);
    return "a change takes %.0f us and a PUT %.0f us at the median, which is %.2fx"
        .formatted(
            changeNs[PUTS / 2] / 1e3,
            putNs[PUTS / 2] / 1e3,
            (double) changeNs[PUTS / 2] / putNs[PUTS / 2]);
  }

  private double putsPerSecond(BatonClient client) {
    List<byte[]> values = Collections.nCopies(unwatched.size(), VALUE);
    long startNs = System.nanoTime();
    long puts = 0;
    while (System.nanoTime() - startNs < ROUND_NS) {
      puts += client.multiPut(unwatched, values).size();
    }
    return 1e9 * puts / (System.nanoTime() - startNs);
  }

  private void follow(Watch watch) {
    Thread thread =
        new Thread(
            () -> {
              while (watch.poll(Duration.ofHours(1)) != null) {
                arrivalsNs.add(System.nanoTime());
              }
            });
    thread.setDaemon(true);
    thread.start();
  }

  /** Returns the new node's port. */
  private int start() throws IOException {
    int port = FIRST_PORT + 10 * nodes.size();
    List<String> args =
        new ArrayList<>(List.of(launcher, "server", "--fabrics=" + fabric, "--port=" + port));
    args.addAll(flags);
    Path home = Files.createTempDirectory(scratch, "node");
    ProcessBuilder command = new ProcessBuilder(args).directory(home.toFile());
    Process node = command.redirectError(home.resolve("log").toFile()).start();
    nodes.add(node);
    assertNotNull(node.inputReader().readLine(), Files.readString(home.resolve("log")));
    return port;
  }

  private BatonClient connect(int port) {
    return BatonClient.builder().nodes("127.0.0.1:" + port).fabric(fabric).connect();
  }

  private static byte[] bytes(String text) {
    return text.getBytes(UTF_8);
  }
}
