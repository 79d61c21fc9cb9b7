package io.batonkv.loadgen.compare;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A program that a comparison has started. Its stdout and stderr go to one log file. */
final class ChildProcess implements AutoCloseable {
  /** Only a program that is stuck takes this long. */
  private static final Duration TIMEOUT = Duration.ofMinutes(10);

  private static final long POLL_MS = 5;

  private final String name;
  private final Path log;
  private final Process process;

  ChildProcess(String name, List<String> command, Path log) throws IOException {
    this.name = name;
    this.log = log;
    ProcessBuilder builder =
        new ProcessBuilder(command).redirectErrorStream(true).redirectOutput(log.toFile());
    // A forgotten BATON_JOIN or ETCD_DISCOVERY must not lead these nodes to a real cluster.
    builder
        .environment()
        .keySet()
        .removeIf(key -> key.matches("BATON_(?!GUEST$|JAVA_OPTS$).*|ETCD_(?!UNSUPPORTED_ARCH$).*"));
    process = builder.start();
  }

  /** The first group of the pattern's first match in the text, as a number. */
  static double number(String pattern, String text) throws IOException {
    Matcher found = Pattern.compile(pattern).matcher(text);
    if (!found.find()) {
      throw new IOException("expected " + pattern + " in: " + text.strip());
    }
    return Double.parseDouble(found.group(1));
  }

  void awaitOutput(String text) throws Exception {
    await("print '" + text + "'", () -> output().contains(text));
  }

  /** Polls until the condition holds, and fails if the program ends first. */
  void await(String goal, Callable<Boolean> condition) throws Exception {
    long startNs = System.nanoTime();
    while (!condition.call()) {
      requireAlive();
      if (System.nanoTime() - startNs > TIMEOUT.toNanos()) {
        throw new IOException(name + " did not " + goal + " in " + TIMEOUT.toMinutes() + " min");
      }
      Thread.sleep(POLL_MS);
    }
  }

  /** Waits for the program to end with status 0, and returns its output. */
  String finish() throws IOException, InterruptedException {
    if (process.waitFor() != 0) {
      throw failure();
    }
    return output();
  }

  /** Sends SIGTERM, and waits for a clean end. */
  void terminate() throws IOException, InterruptedException {
    process.destroy();
    finish();
  }

  /** Sends SIGKILL, also to its children: Valkey rewrites its log in one. */
  void kill() {
    List<ProcessHandle> children = process.descendants().toList();
    process.destroyForcibly();
    children.forEach(ProcessHandle::destroyForcibly);
    process.onExit().join();
  }

  @Override
  public void close() {
    kill();
  }

  boolean isAlive() {
    return process.isAlive();
  }

  void requireAlive() throws IOException {
    if (!process.isAlive()) {
      throw failure();
    }
  }

  boolean hasChildren() {
    return process.children().findAny().isPresent();
  }

  long pid() {
    return process.pid();
  }

  /** User and system time. */
  Duration cpu() throws IOException {
    requireAlive();
    return process.info().totalCpuDuration().orElseThrow();
  }

  /** A size from /proc/PID/status, such as VmRSS. */
  double statusBytes(String field) throws IOException {
    requireAlive();
    Path status = Path.of("/proc/" + pid() + "/status");
    return 1024 * number(field + ":\\s*(\\d+)", Files.readString(status, ISO_8859_1));
  }

  private String output() throws IOException {
    return Files.readString(log, ISO_8859_1);
  }

  /** Quotes the line of a load's result that counts what went wrong, or else the last line. */
  private IOException failure() throws IOException {
    List<String> lines = output().lines().toList();
    String cause =
        lines.stream()
            .filter(line -> line.matches("(errors|verify) +[1-9].*"))
            .findFirst()
            .orElse(lines.isEmpty() ? "it printed nothing" : lines.get(lines.size() - 1));
    return new IOException(name + " ended with status " + process.exitValue() + ": " + cause);
  }
}
