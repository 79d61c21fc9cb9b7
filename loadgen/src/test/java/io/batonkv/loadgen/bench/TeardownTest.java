package io.batonkv.loadgen.bench;

import static org.junit.jupiter.api.Assertions.assertEquals;

import io.batonkv.server.cli.ChildProcess;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(60)
class TeardownTest {
  @TempDir Path directory;

  @Test
  void aRunThatBeginsAfterASignalDoesNotFail() throws Exception {
    try (ChildProcess child = new ChildProcess(LateRun.class, directory, Map.of())) {
      child.awaitOutput("ready");
      assertEquals("ready\n", child.terminate().assertExits(143).out());
    }
  }

  /** Begins a run once the JVM is shutting down, which lasts until that run waits or has ended. */
  static final class LateRun {
    private LateRun() {}

    public static void main(String[] args) {
      CompletableFuture<Boolean> signalled = new CompletableFuture<>();
      CompletableFuture<Boolean> beginning = new CompletableFuture<>();
      Thread main = Thread.currentThread();
      Runnable linger =
          () -> {
            signalled.complete(true);
            beginning.join();
            while (main.isAlive() && main.getState() != Thread.State.WAITING) {
              Thread.onSpinWait();
            }
          };
      Runtime.getRuntime().addShutdownHook(new Thread(linger));
      System.out.println("ready");
      signalled.join();
      beginning.complete(true);
      try {
        new Teardown().close();
      } catch (IllegalStateException e) {
        System.out.println(e);
      }
    }
  }
}
