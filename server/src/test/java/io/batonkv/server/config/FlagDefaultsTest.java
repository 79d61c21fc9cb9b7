package io.batonkv.server.config;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

class FlagDefaultsTest {
  @Command(name = "sample")
  static final class Sample implements Callable<Integer> {
    @Option(names = "--port", converter = Counts.class)
    int port;

    @Option(names = "--admin-port", converter = Counts.class)
    int adminPort;

    @Option(names = "--workers", converter = Counts.class)
    int workers;

    @Option(names = "--max-data", converter = Sizes.class)
    long maxData;

    @Option(names = "--insecure", fallbackValue = "true")
    boolean insecure;

    @Option(names = "--config")
    Path config;

    @Override
    public Integer call() {
      return ExitStatus.DONE;
    }
  }

  @TempDir Path directory;
  private final Sample sample = new Sample();
  private final StringWriter err = new StringWriter();

  @Test
  void aFlagBeatsAVariableWhichBeatsTheFile() throws IOException {
    String file = config("port=1\nworkers=1\nMAX_DATA=1k\ninsecure=yes");
    Map<String, String> variables = Map.of("BATON_PORT", "2", "BATON_WORKERS", "2");
    assertEquals(0, run(variables, "--port", "3", "--config", file), err::toString);
    assertEquals(3, sample.port);
    assertEquals(2, sample.workers);
    assertEquals(1024, sample.maxData);
    assertTrue(sample.insecure);
  }

  @Test
  void theVariablesThatKubernetesSetsForAServiceAreNotSettings() throws IOException {
    String url = "tcp://10.0.0.5:7400";
    Map<String, String> variables =
        Map.of(
            "BATON_PORT", url,
            "BATON_ADMIN_PORT", "tcp://[fd00::5]:9400",
            "BATON_PORT_7400_TCP", url,
            "BATON_SERVICE_HOST", "10.0.0.5",
            "BATON_SERVICE_PORT", "7400");
    assertEquals(0, run(variables, "--config", config("port=9")), err::toString);
    assertEquals(9, sample.port);
    assertEquals(0, sample.adminPort);
  }

  @Test
  void aSwitchGivenBothWaysStaysOn() throws IOException {
    String file = config("port=9");
    assertEquals(0, run(Map.of("BATON_INSECURE", "true"), "--insecure", "--config", file));
    assertTrue(sample.insecure);
    assertEquals(9, sample.port);
  }

  @Test
  void aVariableCanNameTheFile() throws IOException {
    assertEquals(0, run(Map.of("BATON_CONFIG", config("port=9"), "BATON_PORT", "")));
    assertEquals(9, sample.port);
  }

  @Test
  void aMisspeltKeyNamesItsLineAndTheNearestKey() throws IOException {
    String file = config("port=1\nwrokers=2");
    assertEquals(2, run(Map.of(), "--config", file));
    assertEquals(
        "sample: " + file + " line 2: unknown key 'wrokers'; the nearest is workers\n",
        err.toString());
  }

  @Test
  void aBadValueNamesWhereItCameFrom() throws IOException {
    String file = config("\nmax-data=lots");
    assertEquals(2, run(Map.of(), "--config", file));
    assertEquals(2, run(Map.of("BATON_PORT", "x")));
    assertEquals(2, run(Map.of("BATON_PORT", "1"), "--port", "y"));
    List<String> lines = err.toString().lines().toList();
    assertEquals(3, lines.size(), err::toString);
    assertTrue(
        lines.get(0).startsWith("sample: " + file + " line 2: --max-data: 'lots'"), err::toString);
    assertTrue(lines.get(1).startsWith("sample: BATON_PORT: --port: 'x'"), err::toString);
    assertTrue(lines.get(2).startsWith("sample: --port: 'y'"), err::toString);
  }

  @Test
  void aMisspeltFlagNamesTheNearestFlag() {
    assertEquals(2, run(Map.of(), "--prot", "1"));
    assertTrue(err.toString().contains("the nearest is --port"), err::toString);
  }

  @Test
  void anEmptyPathIsRefused() {
    assertEquals(2, run(Map.of(), "--config", ""));
    assertEquals("sample: --config: the path is empty\n", err.toString());
  }

  private String config(String text) throws IOException {
    return Files.writeString(directory.resolve("node.properties"), text).toString();
  }

  private int run(Map<String, String> variables, String... args) {
    return Commands.execute(
        Commands.parser(sample)
            .setDefaultValueProvider(new FlagDefaults(variables, List.of()))
            .setErr(new PrintWriter(err)),
        args);
  }
}
