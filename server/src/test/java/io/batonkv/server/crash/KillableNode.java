package io.batonkv.server.crash;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.client.BatonClient;
import io.batonkv.server.cli.Baton;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.net.BindException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ThreadLocalRandom;

/** A node in a JVM of its own, started again and again on one port and one data directory. */
final class KillableNode implements AutoCloseable {
  static final int KILLED = 128 + 9;

  /** It bounds only a failure, and must outlast a start in the guest on a busy host. */
  static final Duration PATIENCE = Duration.ofMinutes(4);

  final Path data;
  final int port = freePort();
  private final Path scratch;
  private final List<String> wrapper;
  private final String fabric;
  private Process process;
  private int starts;

  /** The data, and the output of each start, go into {@code scratch}. */
  KillableNode(Path scratch, String fabric) throws IOException {
    this(scratch, fabric, scratch.resolve("data"), List.of());
  }

  /** The wrapper precedes the JVM's command line, and must exec it, so that signals reach it. */
  KillableNode(Path scratch, String fabric, Path data, List<String> wrapper) throws IOException {
    this.scratch = scratch;
    this.fabric = fabric;
    this.data = data;
    this.wrapper = wrapper;
  }

  /** Returns at once. Spaces separate the flags. */
  KillableNode start(String flags) throws IOException {
    List<String> command = new ArrayList<>(wrapper);
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    ManagementFactory.getRuntimeMXBean().getInputArguments().stream()
        .filter(flag -> flag.matches("--add-.*|--enable-native.*|-D(sun.misc|chronicle).*"))
        .forEach(command::add);
    // A killed JVM would leave its file of performance counters behind.
    command.addAll(List.of("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData"));
    command.add("-Djava.io.tmpdir=" + scratch);
    command.addAll(List.of("-cp", System.getProperty("java.class.path"), Baton.class.getName()));
    command.addAll(List.of("server", "--port=" + port, "--data-dir=" + data));
    command.addAll(List.of("--fabrics=" + fabric, "--region-size=4m"));
    command.addAll(List.of(flags.split(" ", -1)));
    starts++;
    ProcessBuilder builder = new ProcessBuilder(command);
    builder.environment().keySet().removeIf(name -> name.matches("BATON_.*|.*JAVA.*_OPTIONS"));
    process =
        builder.redirectOutput(file("out").toFile()).redirectError(file("err").toFile()).start();
    return this;
  }

  void awaitReady() throws Exception {
    await("ready", this::isReady, 50);
  }

  /** Polls often enough to aim a kill, and fails if the node ends first. */
  void await(String what, Callable<Boolean> condition) throws Exception {
    await(what, condition, 2);
  }

  private void await(String what, Callable<Boolean> condition, long pollMs) throws Exception {
    long deadlineNs = System.nanoTime() + PATIENCE.toNanos();
    // Life is looked at first, since a node may meet the condition and then end between two looks.
    for (boolean alive = process.isAlive(); !condition.call(); alive = process.isAlive()) {
      if (!alive || System.nanoTime() - deadlineNs > 0) {
        throw new AssertionError(
            "the node " + (alive ? "never was " : "ended before it was ") + what + ":\n" + err());
      }
      Thread.sleep(pollMs);
    }
  }

  BatonClient connect(Duration timeout) {
    return BatonClient.builder()
        .nodes("127.0.0.1:" + port)
        .fabric(fabric)
        .timeout(timeout)
        .connect();
  }

  /** Sends SIGTERM, and returns at once. */
  void terminate() {
    process.destroy();
  }

  /** Sends SIGKILL, and returns the exit status, which is another if the node had ended. */
  int killIfAlive() {
    return process.destroyForcibly().onExit().join().exitValue();
  }

  /** Sends SIGKILL to a node that must still be running. */
  void kill() throws IOException {
    assertEquals(KILLED, killIfAlive(), err());
  }

  /** Stops it cleanly. */
  void stop() throws IOException, InterruptedException {
    terminate();
    assertTrue(process.waitFor(PATIENCE.toNanos(), NANOSECONDS), "no stop:\n" + err());
    assertEquals(0, process.exitValue(), err());
  }

  boolean isReady() throws IOException {
    return Files.readString(file("out")).contains("ready");
  }

  /** What the latest start has logged. */
  String err() throws IOException {
    return new String(Files.readAllBytes(file("err")), UTF_8);
  }

  @Override
  public void close() {
    if (process != null) {
      killIfAlive();
    }
  }

  private Path file(String stream) {
    return scratch.resolve("start-" + starts + "." + stream);
  }

  /**
   * Below the ports that the kernel hands out, so that no socket gets it while the node is down.
   */
  private static int freePort() throws IOException {
    for (int attempt = 0; ; attempt++) {
      int port = ThreadLocalRandom.current().nextInt(20_000, 32_000);
      try (ServerSocket socket = new ServerSocket(port, 1, InetAddress.getLoopbackAddress())) {
        return socket.getLocalPort();
      } catch (BindException taken) {
        if (attempt == 100) {
          throw taken;
        }
      }
    }
  }
}
