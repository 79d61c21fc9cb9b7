package io.batonkv.server.resp;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Valkey and the real clients, which scripts/test installs. */
final class RedisPrograms {
  private RedisPrograms() {}

  /** Without the program the test is skipped, or with CI=true fails. */
  static String find(String name) {
    Optional<Path> found =
        Stream.of(System.getenv("PATH").split(":", -1))
            .map(directory -> Path.of(directory, name))
            .filter(Files::isExecutable)
            .findFirst();
    require(found.isPresent(), name + " is not on the PATH");
    return found.orElseThrow().toString();
  }

  static void require(boolean present, String otherwise) {
    assertTrue(present || !"true".equals(System.getenv("CI")), otherwise);
    assumeTrue(present, otherwise);
  }

  /** Returns all that it printed, once it has succeeded. */
  static String run(Path directory, String input, List<String> command) throws Exception {
    Path inputFile = Files.writeString(directory.resolve("input"), input, ISO_8859_1);
    Process process =
        new ProcessBuilder(command)
            .redirectInput(inputFile.toFile())
            .redirectErrorStream(true)
            .start();
    try {
      String output = new String(process.getInputStream().readAllBytes(), ISO_8859_1);
      assertEquals(0, process.waitFor(), output);
      return output;
    } finally {
      process.destroyForcibly();
    }
  }
}
