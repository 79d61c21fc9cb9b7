package io.batonkv.loadgen.check;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Objects.requireNonNull;

import io.batonkv.loadgen.bench.Teardown;
import io.batonkv.server.log.LocalDisk;
import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One {@code baton server} command line, and the successive processes that run it. */
final class NodeProcess implements AutoCloseable {
  private static final String MAIN_CLASS = "io.batonkv.server.cli.Baton";
  private static final String OLD_DATA = "old-data";

  private enum State {
    /** An exit of the process fails the check. */
    MUST_RUN,
    MAY_EXIT,
    /** No process may start again. */
    CLOSED
  }

  private final NetworkHost host;
  private final int port;
  private final List<String> flags;
  private final FaultLibrary.@Nullable Controls controls;
  private final CheckLog checkLog;
  private final Path directory;
  private final Path data;
  private final Path temporary;
  private final Path log;
  private final Path stdout;

  // Guarded by this: a signal closes from another thread, and an exit is noticed on a third.
  private @Nullable Process process;
  private State state = State.MAY_EXIT;

  NodeProcess(
      NetworkHost host,
      int port,
      List<String> flags,
      FaultLibrary.@Nullable Controls controls,
      Path parent,
      CheckLog checkLog) {
    this.controls = controls;
    this.host = host;
    this.port = port;
    this.flags = flags;
    this.checkLog = checkLog;
    directory = parent.resolve(host.toString());
    data = disk().resolve("data");
    temporary = directory.resolve("tmp");
    log = parent.resolve(host + ".log");
    stdout = directory.resolve("stdout");
  }

  NetworkHost host() {
    return host;
  }

  String address() {
    return host.address() + ":" + port;
  }

  /** Only in a check that has the {@link FaultLibrary}. */
  FaultLibrary.Controls controls() {
    return requireNonNull(controls);
  }

  /** The directory that holds all that has to outlast a reboot. */
  Path disk() {
    return directory.resolve("disk");
  }

  synchronized void start() throws IOException, InterruptedException {
    if (state == State.CLOSED) {
      throw new InterruptedException("the check was stopped");
    }
    List<String> arguments = new ArrayList<>(List.of("server", "--bind=" + host.address()));
    arguments.addAll(List.of("--port=" + port, "--data-dir=" + data));
    arguments.addAll(flags);
    // A killed JVM leaves files behind. In here, they are removed with the check's own.
    arguments.add("--shm-dir=" + Files.createDirectories(temporary));
    List<String> jvmFlags =
        List.of(
            "-Djava.io.tmpdir=" + temporary, "-XX:ErrorFile=" + directory.resolve("crash-%p.log"));
    ProcessBuilder builder =
        new ProcessBuilder(JavaCommand.of(jvmFlags, MAIN_CLASS, arguments))
            .redirectOutput(stdout.toFile())
            .redirectError(Redirect.appendTo(log.toFile()));
    // A forgotten BATON_JOIN must not lead these nodes to a real cluster.
    builder.environment().keySet().removeIf(name -> name.startsWith("BATON_"));
    if (controls != null) {
      builder.environment().putAll(controls.environment());
    }
    Process started = host.start(builder);
    process = started;
    state = State.MUST_RUN;
    var unused = started.onExit().thenAcceptAsync(this::onExit);
  }

  void awaitReady() throws CheckFailure, IOException, InterruptedException {
    checkLog.await(this::isReady, () -> this + " is not ready.");
  }

  boolean isReady() throws IOException {
    return Files.readString(stdout, ISO_8859_1).contains("ready");
  }

  synchronized boolean hasExited() {
    return process != null && !process.isAlive();
  }

  void kill() {
    expectExit().destroyForcibly().onExit().join();
  }

  /** Sends SIGTERM. */
  void terminate() {
    expectExit().destroy();
  }

  synchronized Process expectExit() {
    if (state == State.MUST_RUN) {
      state = State.MAY_EXIT;
    }
    return current();
  }

  void awaitCleanExit() throws CheckFailure, IOException, InterruptedException {
    Process ending = current();
    checkLog.await(() -> !ending.isAlive(), () -> this + " has not exited.");
    if (ending.exitValue() != 0) {
      throw new CheckFailure(
          this + " should have exited with status 0, not " + ending.exitValue() + ".");
    }
  }

  void pause() throws IOException, InterruptedException {
    Shell.run("kill -STOP " + current().pid());
  }

  /** Whether the kernel says that every thread has stopped. */
  boolean isPaused() throws IOException {
    try (Stream<Path> threads = Files.list(Path.of("/proc/" + current().pid() + "/task"))) {
      return threads.allMatch(NodeProcess::hasStopped);
    }
  }

  void resume() throws IOException, InterruptedException {
    Shell.run("kill -CONT " + current().pid());
  }

  void wipe() throws IOException {
    Teardown.removeTree(data);
    // Otherwise a later power cut would bring the files back.
    new LocalDisk(disk()).syncNames();
    clearTemporaryFiles();
  }

  /** The node must be stopped or paused. */
  void copyDataAside() throws IOException, InterruptedException {
    Shell.run("cp -a \"$1\" \"$2\"", data, directory.resolve(OLD_DATA));
  }

  /** Replaces the data with the copy, for good even if the power is then cut. */
  void putOldDataBack() throws IOException, InterruptedException {
    wipe();
    Shell.run("mv \"$2\" \"$1\"; sync -f \"$1\"", data, directory.resolve(OLD_DATA));
  }

  /** A reboot does this to shared memory. */
  void clearTemporaryFiles() throws IOException {
    Teardown.removeTree(temporary);
  }

  /** Fails the check if any of the processes has logged a stack trace. */
  void inspectLog() throws IOException {
    List<String> lines = Files.exists(log) ? Files.readAllLines(log, ISO_8859_1) : List.of();
    for (int i = 1; i < lines.size(); i++) {
      if (lines.get(i).startsWith("\tat ")) {
        checkLog.fail(
            log.getFileName() + " has a stack trace at line " + i + ": " + lines.get(i - 1));
        return;
      }
    }
  }

  @Override
  public synchronized void close() {
    state = State.CLOSED;
    if (process != null) {
      process.destroyForcibly().onExit().join();
    }
  }

  @Override
  public String toString() {
    return host.toString();
  }

  private synchronized Process current() {
    return requireNonNull(process);
  }

  private synchronized void onExit(Process ended) {
    if (ended.equals(process) && state == State.MUST_RUN) {
      checkLog.fail(this + " exited by itself, with status " + ended.exitValue() + lastLogLine());
    }
  }

  private String lastLogLine() {
    try (Stream<String> lines = Files.lines(log, ISO_8859_1)) {
      return lines.reduce((earlier, later) -> later).map(last -> ": " + last).orElse(".");
    } catch (IOException e) {
      return ".";
    }
  }

  private static boolean hasStopped(Path thread) {
    try {
      return Files.readString(thread.resolve("status"), ISO_8859_1).contains("State:\tT");
    } catch (IOException ended) {
      return false;
    }
  }
}
