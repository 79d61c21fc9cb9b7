package io.batonkv.server.simulation;

import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assertions.fail;

import java.io.IOException;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Run other seeds with {@code -Dbaton.firstSeed} and {@code -Dbaton.seeds}. */
@Tag("untimed")
final class DurabilityTest {
  private static final long FIRST_SEED = Long.getLong("baton.firstSeed", 0);
  private static final int SEEDS = Integer.getInteger("baton.seeds", 300);

  @AutoClose final CapturedLog log = new CapturedLog();

  @Test
  void everyModeKeepsItsPromiseThroughDeathsPowerLossesAndDiskFaults() {
    int reused = 0;
    for (long seed = FIRST_SEED; seed < FIRST_SEED + SEEDS; seed++) {
      try {
        DiskScenario scenario = new DiskScenario(seed, name -> false);
        scenario.run();
        reused += scenario.segmentsReused();
      } catch (IOException | RuntimeException | AssertionError e) {
        fail("seed " + seed + ": " + e.getMessage() + "\n" + log.take(), e);
      }
      log.take();
    }
    assertTrue(SEEDS < 100 || reused > SEEDS, "only " + reused + " segments were reused");
  }

  @ParameterizedTest
  @CsvSource({
    "'.*\\.log', was lost|were lost",
    "'.*\\.log\\.tmp', \\.log is damaged",
    "'.*\\.snapshot\\.tmp', \\.snapshot is damaged",
    "'baton\\.state\\.tmp', baton\\.state is damaged",
    "'', is missing"
  })
  void aDiskThatIgnoresSomeSyncsIsFoundOut(String files, String violation) throws IOException {
    Pattern expected = Pattern.compile(violation);
    for (long seed = 0; seed < 200; seed++) {
      try {
        new DiskScenario(seed, name -> name.matches(files)).run();
      } catch (AssertionError e) {
        if (expected.matcher(e.getMessage()).find()) {
          return;
        }
      }
    }
    fail("no seed showed the violation");
  }
}
