package io.batonkv.server.fuzz;

import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.server.simulation.CapturedLog;
import io.batonkv.transport.link.Fuzzer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Runs the targets without Jazzer, which keeps them working, and keeps its findings fixed. */
@Tag("untimed")
final class FuzzTargetsTest {
  private static final int SEEDS = 12;

  /** A folder for each target, with the inputs that once failed. */
  private static final Path FINDINGS = Path.of("src/test/fuzz");

  @AutoClose final CapturedLog log = new CapturedLog();

  static Stream<String> targets() {
    return FuzzDriver.TARGETS.keySet().stream().sorted();
  }

  @ParameterizedTest
  @MethodSource("targets")
  void soundInputsAreAcceptedAndOthersDoNoHarm(String name) throws IOException {
    FuzzTarget target = FuzzDriver.TARGETS.get(name);
    List<List<byte[]>> inputs = target.soundInputs();
    for (int i = 0; i < inputs.size(); i++) {
      assertTrue(target.accepts(inputs.get(i)), "sound input " + i);
    }

    Set<Boolean> outcomes = new HashSet<>();
    for (int seed = 0; seed < SEEDS; seed++) {
      SplittableRandom random = new SplittableRandom(seed);
      List<byte[]> parts = new ArrayList<>(inputs.get(seed % inputs.size()));
      int chosen = random.nextInt(parts.size());
      parts.set(chosen, Fuzzer.spoil(parts.get(chosen), random));
      outcomes.add(
          assertDoesNotThrow(() -> FuzzDriver.run(target, FuzzDriver.join(parts)), "seed " + seed));
    }
    assertEquals(Set.of(true, false), outcomes);

    for (Path finding : findingsOf(name)) {
      assertDoesNotThrow(
          () -> FuzzDriver.run(target, Files.readAllBytes(finding)), finding::toString);
    }
  }

  private static List<Path> findingsOf(String name) throws IOException {
    try (Stream<Path> all = Files.walk(FINDINGS)) {
      return all.filter(file -> file.getParent().endsWith(name)).sorted().toList();
    }
  }
}
