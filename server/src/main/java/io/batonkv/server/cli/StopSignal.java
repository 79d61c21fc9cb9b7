package io.batonkv.server.cli;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.batonkv.server.config.ExitStatus;
import io.batonkv.transport.link.AsyncSteps;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/**
 * Turns SIGTERM and Ctrl-C into a request that the main thread answers. The process lives until
 * then, and exits with the answer: the JVM's own 143 or 130 would make every clean stop look failed
 * to a supervisor, and hide the stop that did fail.
 */
final class StopSignal {
  private final CompletableFuture<Boolean> received = new CompletableFuture<>();
  private final CompletableFuture<Integer> exitStatus = new CompletableFuture<>();
  private final Thread hook = new Thread(this::onSignal, "baton-stop");

  /** The process ends without an answer if none has come this long after the signal. */
  StopSignal(Duration patience) {
    this();
    AsyncSteps.whenDone(
        received,
        signalled ->
            exitStatus.completeOnTimeout(ExitStatus.COULD_NOT, patience.toNanos(), NANOSECONDS),
        failure -> {});
  }

  StopSignal() {
    Runtime.getRuntime().addShutdownHook(hook);
  }

  CompletableFuture<Boolean> received() {
    return received;
  }

  /** Must be called however the command ends. */
  void finish(int status) {
    try {
      Runtime.getRuntime().removeShutdownHook(hook);
    } catch (IllegalStateException shuttingDown) {
      exitStatus.complete(status);
    }
  }

  private void onSignal() {
    received.complete(true);
    Runtime.getRuntime().halt(exitStatus.join());
  }
}
