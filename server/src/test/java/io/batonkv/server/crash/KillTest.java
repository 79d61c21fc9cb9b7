package io.batonkv.server.crash;

import static org.junit.jupiter.api.io.CleanupMode.ON_SUCCESS;

import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** {@code scripts/benchmark kills} runs this with more kills, and any seed. */
class KillTest {
  private static final int KILLS = Integer.getInteger("baton.kills", 6);
  private static final long SEED = Long.getLong("baton.seed", 1);

  @Test
  void noKillLosesAWriteOrRevivesAKey(@TempDir(cleanup = ON_SUCCESS) Path scratch)
      throws Exception {
    try (KillableNode node = new KillableNode(scratch, "tcp")) {
      KillRun run = new KillRun(node, SEED);
      try {
        System.out.println("measured, seed " + SEED + ": " + run.run(KILLS));
      } catch (AssertionError | RuntimeException e) {
        throw new AssertionError(
            "seed %d, files kept in %s: %s%n%s".formatted(SEED, scratch, e, run.history()), e);
      }
    }
  }
}
