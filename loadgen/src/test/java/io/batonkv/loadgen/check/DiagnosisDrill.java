package io.batonkv.loadgen.check;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.client.BatonClient;
import io.batonkv.server.config.Json;
import io.batonkv.transport.link.Rig;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/**
 * Plants a slow disk, a slow backup and a greedy client in turn in a cluster of three processes,
 * and names each by the rules in docs/operations.md, from the commands' output alone. It prints
 * what an operator would see. {@code scripts/benchmark diagnosis} runs it.
 */
@Timeout(300)
final class DiagnosisDrill {
  private static final Duration DELAY = Duration.ofMillis(50);
  private static final double SLOW_MICROS = 30_000;
  private static final String OVER = "--over=2s";

  private final List<AutoCloseable> started = new ArrayList<>();
  private final List<String> addresses = new ArrayList<>();
  private final List<FaultLibrary.Controls> disks = new ArrayList<>();

  @AfterEach
  void stopAll() throws Exception {
    while (!started.isEmpty()) {
      started.remove(started.size() - 1).close();
    }
  }

  @Test
  void theCommandsAloneNameEachCause(@TempDir Path directory) throws Exception {
    DelayingProxy wayToThird = startCluster(directory);
    for (int i = 0; i < 3; i++) {
      BatonClient client = connect();
      String prefix = "order:" + i + ":";
      var unused =
          repeat(
              n -> {
                client.put((prefix + n % 1000).getBytes(UTF_8), new byte[100]);
                LockSupport.parkNanos(10_000_000);
              });
    }
    assertEquals(Set.of(), diagnose());

    disks.get(1).setDiskDelays(DELAY, Duration.ZERO);
    assertEquals(Set.of("the disk of " + addresses.get(1)), diagnose());
    show("stats", OVER);
    show("slowlog", "--limit=2");
    disks.get(1).setDiskDelays(Duration.ZERO, Duration.ZERO);

    wayToThird.setDelay(DELAY);
    assertEquals(Set.of("the backup " + addresses.get(2)), diagnose());
    show("stats", OVER);
    wayToThird.setDelay(Duration.ZERO);

    Set<String> polite = workByClient().keySet();
    BatonClient greedy = connect();
    List<byte[]> keys = IntStream.range(0, 500).mapToObj(i -> ("k" + i).getBytes(UTF_8)).toList();
    AutoCloseable greed = repeat(n -> greedy.multiGet(keys));
    Set<String> causes = diagnose();
    show("clients", OVER, "--limit=2");
    Set<String> itsLinks = new TreeSet<>(workByClient().keySet());
    itsLinks.removeAll(polite);
    assertEquals(3, itsLinks.size());
    assertEquals(itsLinks, causes);
    greed.close();

    assertEquals(Set.of(), diagnose());
  }

  private Set<String> diagnose() throws Exception {
    Set<String> causes = new TreeSet<>();
    List<Map<String, Object>> nodes = list(Json.parseObject(run("stats", OVER, "--json")), "nodes");
    for (Map<String, Object> node : nodes) {
      Object address = node.get("address");
      boolean lags =
          nodes.stream()
              .filter(other -> !other.equals(node))
              .allMatch(other -> median(other, "replication." + address + ".lag") >= SLOW_MICROS);
      if (median(node, "log.sync") >= SLOW_MICROS) {
        causes.add("the disk of " + address);
      } else if (lags) {
        causes.add("the backup " + address);
      }
    }
    for (Map<String, Object> node :
        list(Json.parseObject(run("clients", OVER, "--json")), "nodes")) {
      List<Map<String, Object>> clients = list(node, "clients");
      Map<String, Object> first = clients.get(0);
      if (isMostOf(first, clients, "workMicros") && isMostOf(first, clients, "requests")) {
        causes.add(first.get("client") + " on " + node.get("address"));
      }
    }
    System.out.println("causes: " + causes);
    return causes;
  }

  private static boolean isMostOf(
      Map<String, Object> client, List<Map<String, Object>> all, String cost) {
    return number(client, cost) > 0.75 * all.stream().mapToDouble(one -> number(one, cost)).sum();
  }

  private Map<String, Double> workByClient() throws Exception {
    Map<String, Double> work = new HashMap<>();
    for (Map<String, Object> node : list(Json.parseObject(run("clients", "--json")), "nodes")) {
      for (Map<String, Object> client : list(node, "clients")) {
        work.put(client.get("client") + " on " + node.get("address"), number(client, "workMicros"));
      }
    }
    return work;
  }

  private DelayingProxy startCluster(Path directory) throws Exception {
    FaultLibrary library = new FaultLibrary();
    started.add(library);
    int firstPort = FreePorts.findFree(6);
    DelayingProxy proxy = new DelayingProxy(firstPort + 4);
    started.add(proxy);
    for (int i = 0; i < 3; i++) {
      addresses.add("127.0.0.1:" + (i == 2 ? proxy.port() : firstPort + 2 * i));
      List<String> flags =
          List.of(
              "server",
              "--port=" + (firstPort + 2 * i),
              "--advertise=" + addresses.get(i),
              "--join=" + addresses.get(0),
              "--data-dir=" + directory.resolve("n" + i),
              "--fabrics=tcp",
              "--lease=2s");
      disks.add(library.newControls("n" + i));
      ProcessBuilder builder = baton(flags).redirectError(directory.resolve(i + ".log").toFile());
      builder.environment().putAll(disks.get(i).environment());
      Process node = builder.start();
      started.add(() -> node.destroyForcibly().waitFor());
      assertTrue(String.valueOf(node.inputReader(UTF_8).readLine()).contains("ready"));
    }
    Rig.eventually("it is healthy", () -> run("cluster", "status").contains(" is healthy"));
    return proxy;
  }

  private BatonClient connect() {
    BatonClient client =
        BatonClient.builder().nodes(addresses.get(0)).timeout(Rig.PATIENCE).connect();
    started.add(client);
    return client;
  }

  /** Runs the step on a thread of its own, until the result is closed or the drill ends. */
  private AutoCloseable repeat(IntConsumer step) {
    AtomicBoolean wanted = new AtomicBoolean(true);
    CompletableFuture<?> done =
        CompletableFuture.runAsync(
            () -> IntStream.iterate(0, n -> wanted.get(), n -> n + 1).forEach(step),
            task -> new Thread(task).start());
    AutoCloseable stop =
        () -> {
          wanted.set(false);
          done.join();
        };
    started.add(stop);
    return stop;
  }

  private void show(String... arguments) throws Exception {
    System.out.println("$ baton " + String.join(" ", arguments) + "\n" + run(arguments));
  }

  private String run(String... arguments) throws IOException, InterruptedException {
    List<String> all = new ArrayList<>(List.of(arguments));
    all.add("--nodes=" + addresses.get(0));
    Process command = baton(all).redirectError(ProcessBuilder.Redirect.INHERIT).start();
    String output = new String(command.getInputStream().readAllBytes(), UTF_8);
    assertEquals(0, command.waitFor(), output);
    return output;
  }

  private static ProcessBuilder baton(List<String> arguments) throws IOException {
    ProcessBuilder builder =
        new ProcessBuilder(JavaCommand.of(List.of(), "io.batonkv.server.cli.Baton", arguments));
    builder.environment().keySet().removeIf(name -> name.startsWith("BATON_"));
    return builder;
  }

  private static double median(Map<String, Object> node, String histogram) {
    Map<?, ?> all = (Map<?, ?>) node.get("histograms");
    return number((Map<?, ?>) all.get(histogram + ".micros"), "p50Micros");
  }

  private static double number(Map<?, ?> object, String name) {
    return ((Number) object.get(name)).doubleValue();
  }

  @SuppressWarnings("unchecked") // That is the commands' JSON.
  private static List<Map<String, Object>> list(Map<String, Object> object, String name) {
    return (List<Map<String, Object>>) object.get(name);
  }
}
