package io.batonkv.server.simulation.cluster;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.fail;

import io.batonkv.server.simulation.CapturedLog;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * Run other seeds with {@code -Dbaton.firstSeed} and {@code -Dbaton.seeds}, choose their faults
 * with {@code -Dbaton.faults}, and follow one with {@code -Dbaton.trace=true}.
 */
@Tag("untimed")
final class ClusterSimulationTest {
  private static final long FIRST_SEED = Long.getLong("baton.firstSeed", 0);
  private static final int SEEDS = Integer.getInteger("baton.seeds", 200);

  /** Fewer seeds than this need not meet everything. */
  private static final int SEEDS_FOR_COVERAGE = 200;

  @AutoClose final CapturedLog log = new CapturedLog();

  @Test
  void everySeedIsLinearizableAndRecovers() {
    Coverage coverage = new Coverage();
    for (long seed = FIRST_SEED; seed < FIRST_SEED + SEEDS; seed++) {
      try {
        new ClusterScenario(seed, coverage).run();
      } catch (RuntimeException | AssertionError e) {
        fail("seed " + seed + ": " + e.getMessage() + "\n" + log.take(), e);
      }
      log.take();
    }
    System.out.println(SEEDS + " seeds covered " + coverage);
    if (SEEDS >= SEEDS_FOR_COVERAGE && SimulatedFault.NAMED.isEmpty()) {
      assertEquals(List.of(), coverage.missing(), "what no seed covered");
    }
  }
}
