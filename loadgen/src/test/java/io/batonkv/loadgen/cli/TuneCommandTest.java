package io.batonkv.loadgen.cli;

import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.loadgen.check.JavaCommand;
import io.batonkv.loadgen.tune.Bench;
import io.batonkv.loadgen.tune.CommandBench;
import io.batonkv.server.cli.Baton;
import io.batonkv.server.config.PropertiesFile;
import io.batonkv.server.serve.NodeSettings;
import io.batonkv.server.serve.Settings;
import java.io.IOException;
import java.io.StringWriter;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(60)
class TuneCommandTest {
  private static final String STRIPES =
      "--fabric model --rails 4 --workload write --value-size 192k --keys 4 --depth 1 --warmup 100us --duration 1ms";

  @TempDir Path directory;
  private final StringWriter out = new StringWriter();
  private final StringWriter err = new StringWriter();

  @Test
  void findsTheSettingThatMattersAndWritesEveryForm() throws IOException {
    assertExits(0, STRIPES + " --trials 16 --max-wait 7ms --json DIR/json --report DIR/html");
    assertTrue(field("bestOpsPerSecond") > 1.5 * field("defaultOpsPerSecond"), out::toString);
    assertTrue(read("json").contains("\"importance\": {\n    \"stripe-size\""), out::toString);
    assertEquals(16, read("json").split("\"stoppedEarly\"", -1).length - 1);
    for (String text : List.of(out.toString(), read("html"), read("config"))) {
      assertTrue(text.contains("modelled"), text);
    }
    assertFalse(Files.exists(directory.resolve("config.trials")));

    NodeSettings.Builder node = NodeSettings.builder();
    PropertiesFile.read("config", directory.resolve("config"))
        .forEach((name, line) -> node.parse(Settings.named(name), line.value()));
    assertTrue(node.build().stripeBytes() < 192 << 10);
    assertEquals(Duration.ofMillis(7), node.build().schedule().maxWait());
  }

  @Test
  void anImpossibleLimitIsReportedWithTheNearestResult() throws IOException {
    assertExits(1, STRIPES + " --trials 8 --settings stripe-size --max-p99 1us --json DIR/json");
    assertTrue(out.toString().contains("--max-p99 1 us cannot be met"), out::toString);
    assertTrue(read("json").contains("\"maxP99Met\": false"));
    assertTrue(field("bestP99Micros") < field("defaultP99Micros"));
  }

  @Test
  void settingsWithNoEffectOnTheFabricCanBeCorrectedAsTheErrorSays() {
    assertExits(2, STRIPES + " --trials 1 --settings workers");
    assertTrue(err.toString().contains("name others in --settings"), err::toString);
    assertExits(0, STRIPES + " --trials 1 --settings stripe-size");
  }

  @ParameterizedTest
  @ValueSource(strings = {"--lease 20ms", "--timeout 9s"})
  void trialsAreNotResumedWithOtherFlags(String other) {
    // The report cannot be written, so the trials stay.
    String flags = STRIPES + " --trials 1 --report /dev/full";
    assertExits(3, flags);
    assertExits(2, flags + " " + other);
    assertTrue(err.toString().contains("with other flags"), err::toString);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "--settings fsync | 'fsync' is not a setting that can be tuned",
        "--nodes 127.0.0.1:1 | --nodes needs --start",
        "--start true | need --nodes",
        "--rate 5 | leave out --target, --rate",
        "--trials 301 | 301 is out of range"
      },
      quoteCharacter = '"')
  void whatCannotBeMeantIsRefusedBeforeAnyTrial(String flags, String cause) {
    assertExits(2, flags);
    assertTrue(err.toString().contains(cause), err::toString);
  }

  @Test
  @Tag("soak")
  void theUsersCommandStartsANodeFromEachTrialsFileAndTheNodeIsStopped() throws IOException {
    int port;
    try (ServerSocket free = new ServerSocket(0, 100, InetAddress.getLoopbackAddress())) {
      port = free.getLocalPort();
      assertExits(2, "--nodes 127.0.0.1:" + port, "--start", "true");
      assertTrue(err.toString().contains("answers before --start"), err::toString);
    }
    String nodes = "--fabric tcp --keys 10 --warmup 0 --duration 50ms --nodes 127.0.0.1:" + port;
    assertExits(3, nodes, "--start", "echo it broke; exit 7");
    assertTrue(err.toString().contains("status 7: it broke"), err::toString);

    RunFlags flags = new RunFlags();
    Loadgen.parser(flags).parseArgs(nodes.split(" ", -1));
    String start =
        JavaCommand.of(
                List.of(),
                Baton.class.getName(),
                List.of("server", "--in-memory", "--port", "" + port))
            .stream()
            .collect(Collectors.joining("' '", "'", "'"));
    Bench bench = new CommandBench(flags.settings(Defaults.HOST), start, null);
    Map<String, String> settings = Map.of("window", "1", "fabrics", "tcp", "lease", "10ms");
    assertEquals(1, assertDoesNotThrow(() -> bench.run(settings, 1, 0)).turns().window());
    assertThrows(
        IOException.class, () -> new Socket(InetAddress.getLoopbackAddress(), port).close());
  }

  private void assertExits(int status, String flags, String... more) {
    String[] args =
        Stream.concat(Stream.of(("tune --out DIR/config " + flags).split(" ", -1)), Stream.of(more))
            .map(word -> word.replace("DIR", directory.toString()))
            .toArray(String[]::new);
    assertEquals(status, InProcess.loadgen(out, err, args), err::toString);
  }

  private double field(String name) throws IOException {
    Matcher number = Pattern.compile("\"" + name + "\": ([0-9.]+)").matcher(read("json"));
    assertTrue(number.find(), name);
    return Double.parseDouble(number.group(1));
  }

  private String read(String name) throws IOException {
    return Files.readString(directory.resolve(name));
  }
}
