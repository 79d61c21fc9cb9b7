package io.batonkv.loadgen.tune;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.batonkv.loadgen.bench.Run;
import io.batonkv.loadgen.bench.RunSettings;
import io.batonkv.loadgen.bench.Teardown;
import io.batonkv.loadgen.report.Result;
import io.batonkv.server.config.UsageException;
import io.batonkv.server.ops.AdminClient;
import io.batonkv.server.ops.ClusterStatus;
import io.batonkv.transport.link.Endpoints;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.lang.ProcessBuilder.Redirect;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Trials on a cluster that the user's own shell commands start and stop. They find the trial's
 * config file in {@code BATON_CONFIG}, where {@code baton server} looks too.
 *
 * @param start may run for as long as the cluster does, or end with status 0 once it has started it
 * @param stop null if ending {@code start} and its children stops the cluster
 */
public record CommandBench(RunSettings run, String start, @Nullable String stop) implements Bench {
  /** Generous, so that only a stuck command or cluster reaches it. */
  private static final Duration COMMAND_TIMEOUT = Duration.ofMinutes(3);

  private static final Duration GRACE = Duration.ofSeconds(20);
  private static final Duration ASK_TIMEOUT = Duration.ofSeconds(3);
  private static final long POLL_MS = 100;
  private static final int TAIL_BYTES = 1000;

  @Override
  public Result run(Map<String, String> settings, long seed, double hopelessOpsPerSecond)
      throws Exception {
    awaitNoNodes();
    try (Teardown teardown = new Teardown()) {
      Path config = temporaryFile(teardown, ".properties");
      Path log = temporaryFile(teardown, ".log");
      Files.write(config, settings.entrySet().stream().map(Object::toString).toList());
      // The node may run as another user.
      Files.setPosixFilePermissions(config, PosixFilePermissions.fromString("rw-r--r--"));
      Process started =
          teardown.open(
              () -> shell(start, config, log), process -> stopCluster(process, config, log));
      awaitHealthy(started, log);
      return Run.trial(run.with(seed, null), hopelessOpsPerSecond);
    }
  }

  /** A node that is there already would be measured with settings other than the trial's. */
  private void awaitNoNodes() throws InterruptedException {
    long startNs = System.nanoTime();
    for (InetSocketAddress node : run.nodes()) {
      while (answers(node)) {
        if (System.nanoTime() - startNs > ASK_TIMEOUT.toNanos()) {
          throw new UsageException(
              Endpoints.describe(node)
                  + " answers before --start has run: stop it, and see that --stop waits until it has ended");
        }
        Thread.sleep(POLL_MS);
      }
    }
  }

  private void awaitHealthy(Process process, Path log) throws IOException, InterruptedException {
    long startNs = System.nanoTime();
    for (String problem = problem(); !problem.isEmpty(); problem = problem()) {
      if (!process.isAlive() && process.exitValue() != 0) {
        throw new IOException("--start ended with status " + process.exitValue() + lastLine(log));
      }
      if (System.nanoTime() - startNs > COMMAND_TIMEOUT.toNanos()) {
        throw new IOException(
            "the cluster is not healthy "
                + COMMAND_TIMEOUT.toSeconds()
                + " s after --start: "
                + problem);
      }
      Thread.sleep(POLL_MS);
    }
  }

  /** Empty once there are as many members as {@code --nodes} names, and all copies are in sync. */
  private String problem() {
    try (AdminClient admin = new AdminClient(run.nodes(), run.credentials(), ASK_TIMEOUT)) {
      ClusterStatus report = admin.status();
      int members = report.map().members().size();
      if (members < run.nodes().size()) {
        return "it has " + members + " of the " + run.nodes().size() + " nodes in --nodes";
      }
      return report.healthy() ? "" : "it is not settled: " + report.problem();
    } catch (IOException e) {
      return "it does not answer: " + e.getMessage();
    }
  }

  private static boolean answers(InetSocketAddress node) {
    return Endpoints.firstListening(Endpoints.resolve(node), ASK_TIMEOUT).isPresent();
  }

  private static String lastLine(Path log) throws IOException {
    try (InputStream in = Files.newInputStream(log)) {
      in.skipNBytes(Math.max(0, Files.size(log) - TAIL_BYTES));
      String tail = new String(in.readNBytes(TAIL_BYTES), UTF_8).strip();
      return tail.isEmpty() ? "" : ": " + tail.substring(tail.lastIndexOf('\n') + 1);
    }
  }

  private static Process shell(String command, Path config, Path log) throws IOException {
    ProcessBuilder builder = new ProcessBuilder("/bin/sh", "-c", command);
    builder.environment().put("BATON_CONFIG", config.toString());
    builder.redirectInput(new File("/dev/null"));
    return builder
        .redirectErrorStream(true)
        .redirectOutput(Redirect.appendTo(log.toFile()))
        .start();
  }

  /** Asks a process and its children to end, and then makes them. */
  private static void end(Process process) {
    List<ProcessHandle> all =
        Stream.concat(process.descendants(), Stream.of(process.toHandle())).toList();
    all.forEach(ProcessHandle::destroy);
    CompletableFuture.allOf(
            all.stream().map(ProcessHandle::onExit).toArray(CompletableFuture<?>[]::new))
        .orTimeout(GRACE.toSeconds(), SECONDS)
        .handle((done, late) -> true)
        .join();
    all.forEach(ProcessHandle::destroyForcibly);
  }

  private void stopCluster(Process started, Path config, Path log) throws IOException {
    try {
      if (stop != null) {
        Process stopping = shell(stop, config, log);
        stopping.onExit().completeOnTimeout(stopping, COMMAND_TIMEOUT.toSeconds(), SECONDS).join();
        end(stopping);
      }
    } finally {
      end(started);
    }
  }

  private static Path temporaryFile(Teardown teardown, String suffix) throws Exception {
    return teardown.open(() -> Files.createTempFile("baton-tune-", suffix), Files::deleteIfExists);
  }
}
