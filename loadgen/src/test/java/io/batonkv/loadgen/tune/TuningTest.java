package io.batonkv.loadgen.tune;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.loadgen.report.Figure;
import io.batonkv.loadgen.report.Trial;
import io.batonkv.loadgen.report.Tuned;
import io.batonkv.loadgen.report.TunedPage;
import io.batonkv.loadgen.report.TunedReport;
import io.batonkv.server.config.UsageException;
import io.batonkv.server.serve.Settings;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Real trials on the model, through a bench that can be interrupted or made to fail. */
class TuningTest {
  private static final int TRIALS = 10;

  @TempDir Path directory;
  private final List<Map<String, String>> tried = new ArrayList<>();
  private final StringWriter progress = new StringWriter();

  @Test
  void goesOnFromTheLastWholeTrialAfterAnInterruption() throws Exception {
    assertThrows(
        InterruptedException.class,
        () -> tune("same", settings -> tried.size() == 6 ? new InterruptedException() : null));
    List<Map<String, String>> before = List.copyOf(tried.subList(0, 5));
    Files.writeString(directory.resolve("trials"), "12345.0\t1", StandardOpenOption.APPEND);
    assertTrue(
        assertThrows(UsageException.class, () -> tune("other", settings -> null))
            .getMessage()
            .contains("other flags"));

    tried.clear();
    Tuned tuned = tune("same", settings -> null);
    assertEquals(TRIALS, tuned.trials().size());
    assertEquals(before, tuned.trials().stream().limit(5).map(Trial::settings).toList());
    assertEquals(tried.get(0), tuned.trials().get(5).settings());
    assertEquals(tuned.trials(), new TrialLog(directory.resolve("trials"), "same").trials());
  }

  @Test
  void aFailedTrialIsAResultAndAHopelessOneIsCutShort() throws Exception {
    Tuned tuned =
        tune(
            "",
            settings ->
                "4KiB".equals(settings.get("bulk-threshold")) || tried.size() == 2
                    ? new IOException("<b>\tno\n")
                    : null);
    assertTrue(tuned.trials().get(1).hasFailed());
    assertTrue(tuned.trials().stream().anyMatch(Trial::stoppedEarly), progress::toString);
    assertFalse(tuned.winner().hasFailed() || tuned.winner().stoppedEarly());
    assertEquals(TRIALS, new TrialLog(directory.resolve("trials"), "").trials().size());
    assertFalse(TunedPage.of(tuned).contains("<b>"));
  }

  @Test
  void afterEveryTrialHasFailedTheNextAttemptStartsAfresh() throws Exception {
    TrialLog log = new TrialLog(directory.resolve("trials"), "");
    log.begin(new Tuned.Ground("model", Figure.MODELLED), Trial.failed(Map.of(), "it is full"));
    IOException failure =
        assertThrows(IOException.class, () -> tune("", settings -> new IOException("still")));
    assertEquals("every trial failed, the first because it is full", failure.getMessage());
    assertFalse(Files.exists(directory.resolve("trials")));
  }

  @Test
  void aFileThatIsNotItsOwnIsLeftAlone() throws IOException {
    Path file = directory.resolve("trials");
    for (String text :
        List.of("notes\n", "baton-trials\t2\t0\tmodel\tMODELLED\n1\n", "baton-trials\n1\n")) {
      Files.writeString(file, text);
      assertThrows(UsageException.class, () -> new TrialLog(file, ""));
      assertEquals(text, Files.readString(file));
    }
  }

  @Test
  void aGainThatNoiseCouldExplainIsCalledSoAndChangesNothing() {
    Tuned noisy = confirm(100, 90, 125, 110, 95, 120);
    assertTrue(noisy.gain().ratio() > 1.05 && noisy.gain().isWithinNoise());
    assertTrue(TunedReport.table(noisy).contains("within the noise"));
    assertFalse(TunedReport.config(noisy).contains("\nspin"));

    Tuned clear = confirm(100, 106, 108, 107, 109, 105);
    assertFalse(TunedReport.table(clear).contains("within the noise"));
    assertTrue(TunedReport.config(clear).contains("\nspin = 0\n"));
  }

  private static Tuned confirm(double defaults, double... winner) {
    PairedRuns runs =
        new PairedRuns(
            Collections.nCopies(winner.length, new Trial(Map.of(), defaults, 1, false, "")),
            Arrays.stream(winner)
                .mapToObj(ops -> new Trial(Map.of("spin", "0"), ops, 1, false, ""))
                .toList());
    return new Tuned(
        new Tuned.Ground("tcp", Figure.MEASURED),
        Double.POSITIVE_INFINITY,
        Map.of(),
        runs.winner(),
        Map.of(),
        PairedRuns.median(runs.defaults()),
        PairedRuns.median(runs.winner()),
        runs.gain());
  }

  private Tuned tune(String description, Function<Map<String, String>, Exception> fault)
      throws Exception {
    Bench model = new OwnBench(TunerStudy.run("cx5", 1, 5000, "c", 30_000, 16, 4, 4, 4, 300, 300));
    Bench bench =
        (settings, seed, hopeless) -> {
          tried.add(settings);
          Exception failure = fault.apply(settings);
          if (failure != null) {
            throw failure;
          }
          return model.run(settings, seed, hopeless);
        };
    Goal goal = new Goal(Settings.tunable(), Map.of(), TRIALS, Double.POSITIVE_INFINITY, 1);
    TrialLog log = new TrialLog(directory.resolve("trials"), description);
    return new Tuning(goal, bench, log, new PrintWriter(progress)).run();
  }
}
