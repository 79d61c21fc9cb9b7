package io.batonkv.server.serve;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.batonkv.server.cli.ChildProcess;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** What a client costs an application, which runs in a JVM of its own with no flags of Baton's. */
@Timeout(120)
class ClientFootprintTest {
  private static final Path THIS_JDK = Path.of(System.getProperty("java.home"));
  private static Node node;

  @TempDir Path scratch;

  @BeforeAll
  static void start() throws IOException {
    node =
        Node.start(
            NodeSettings.builder()
                .port(0)
                .fabrics(List.of("shm", "tcp"))
                .regionSize(4 << 20)
                .build());
  }

  @AfterAll
  static void stop() throws IOException {
    node.close();
  }

  @Test
  void aClosedClientLeavesNothingBehind() throws Exception {
    assertEquals("left behind: []", run(THIS_JDK, "close"));
  }

  /** Memory is freed in another way there, which must not make the JVM print a warning. */
  @Test
  void aClosedClientLeavesNothingBehindOnALaterJdk() throws Exception {
    assertEquals("left behind: []", run(laterJdk(), "close"));
  }

  @Test
  void parkedThreadsHoldNothingOfTheValuesThatTheyRead() throws Exception {
    long heldMib = Long.parseLong(run(THIS_JDK, "park"));
    assertTrue(heldMib < 16, heldMib + " MiB");
  }

  @Test
  void aVirtualThreadThatHasNoCarrierHoldsUpNoOtherThread() throws Exception {
    assertEquals("every put ended", run(laterJdk(), "virtual"));
  }

  private String run(Path jdk, String scenario) throws Exception {
    ProcessBuilder command =
        new ProcessBuilder(
            jdk.resolve("bin/java").toString(),
            "-XX:+UseSerialGC",
            "-XX:TieredStopAtLevel=1",
            // So that no collection does the client's cleaning for it.
            "-Xmn256m",
            "-Djdk.virtualThreadScheduler.parallelism=1",
            "-cp",
            System.getProperty("java.class.path"),
            ClientApplication.class.getName(),
            scenario,
            "127.0.0.1:" + node.port());
    try (ChildProcess child = new ChildProcess(command, scratch)) {
      child.assertExits(0);
      assertEquals(List.of(), child.err().lines().filter(line -> line.contains("WARN")).toList());
      return child.out().strip();
    }
  }

  /** Java 21 or later: this one, or one that is installed beside it. */
  private static Path laterJdk() throws IOException {
    try (Stream<Path> installed = Files.list(THIS_JDK.getParent())) {
      Optional<Path> found =
          Stream.concat(Stream.of(THIS_JDK), installed)
              .filter(ClientFootprintTest::isLater)
              .findFirst();
      assumeTrue(found.isPresent(), "no JDK of 21 or later is installed beside this one");
      return found.get();
    }
  }

  private static boolean isLater(Path jdk) {
    try (Stream<String> lines = Files.lines(jdk.resolve("release"))) {
      return lines.anyMatch(line -> line.matches("JAVA_VERSION=\"(2[1-9]|[3-9]\\d)\\D.*"));
    } catch (IOException notAJdk) {
      return false;
    }
  }
}
