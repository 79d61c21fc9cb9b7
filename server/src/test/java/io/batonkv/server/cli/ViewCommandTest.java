package io.batonkv.server.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.client.BatonClient;
import io.batonkv.server.ops.AdminClient;
import io.batonkv.server.serve.Node;
import io.batonkv.server.serve.NodeSettings;
import io.batonkv.server.serve.Settings;
import io.batonkv.transport.connect.Credentials;
import io.batonkv.transport.link.Rig;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import picocli.CommandLine;

@Timeout(60)
final class ViewCommandTest {
  private static final byte[] VALUE = "a secret value".getBytes(UTF_8);

  private Node node;

  @BeforeEach
  void start(@TempDir Path directory) throws IOException {
    node =
        Node.start(
            NodeSettings.builder()
                .port(0)
                .workers(2)
                .maxData(Settings.MIN_SIZE)
                .dataDir(directory)
                .lease(Duration.ofMinutes(1))
                .parse(Settings.SLOW_AFTER, "1us")
                .build());
  }

  @AfterEach
  void stop() throws IOException {
    node.close();
  }

  @Test
  void hitsAndMissesIncludeTheGetsThatTheNodeNeverSaw() throws Exception {
    try (BatonClient shm = connect("shm");
        BatonClient tcp = connect("tcp")) {
      tcp.put(new byte[] {1}, VALUE);
      for (int i = 0; i < 40; i++) {
        byte[] key = {(byte) (i < 30 ? 1 : 2)};
        tcp.get(key);
        shm.get(key);
        // A thread keeps the counts of a burst until its next GET.
        Thread.sleep(1);
      }

      Rig.eventually("the reads are reported", () -> gets() >= 80);
      assertHas("(?m)^\\S+ +\\S+ m?s +2 +\\d+ +60 +20 +75.0% ", run("stats"));
      assertHas("(?m)^\\S+ +latency.put +1 ", run("stats"));
      assertHas("(?m)^\\S+ +log.sync ", run("stats"));
      assertHas("\"gets.one.sided.misses\": 10,", run("stats", "--json"));
      assertHas("\"gets.rpc.hits\": 0,", run("stats", "--json", "--over=1ms"));
      assertHas("(?m) tcp .* 41 +1 +0 ", run("clients"));
      assertHas("(?m) shm .* 0 +3\\d ", run("clients"));
      assertHas("(?m) tcp .* - +0 +0 +0 +0 B +0 B$", run("clients", "--over=1ms"));
      assertHas("and 1 more", run("clients", "--limit=1"));
    }
    Rig.eventually("the clients are gone", () -> run("clients").lines().count() == 1);
  }

  @Test
  void theSlowLogShowsKeysAsTextAndNoValues() throws IOException {
    try (BatonClient client = connect("tcp")) {
      client.put("%s\u001b[2J\nnode".getBytes(UTF_8), VALUE);
      client.put("k".repeat(1000).getBytes(UTF_8), VALUE);
    }

    String text = run("slowlog", "--limit=1000");
    String json = run("slowlog", "--limit=1000", "--json");

    assertHas("(?m) put .* 127.0.0.1:\\d+ +\\Q%s\\x1b[2J\\nnode\\E$", text);
    assertHas("(?m) k{64}\\.\\.\\.$", text);
    assertHas("\"keyBytes\": 1000", json);
    assertFalse((text + json).contains("secret"));
  }

  @Test
  void anIntervalOrALimitOutOfRangeIsRefused() {
    for (String flag : List.of("--over=0", "--over=2m", "--limit=0", "--limit=32769")) {
      String message =
          assertThrows(CommandLine.ParameterException.class, () -> run("clients", flag))
              .getMessage();
      assertTrue(message.contains("out of range"), message);
    }
  }

  @Test
  void jmxGetsHistogramsInMicroseconds() {
    try (BatonClient client = connect("tcp")) {
      client.put(new byte[] {1}, VALUE);
    }

    var puts = node.metrics().getHistograms().get("latency.put.micros");

    assertEquals(1, puts.getCount());
    assertTrue(puts.getSnapshot().getMean() > 1);
    assertTrue(puts.getSnapshot().getMean() <= puts.getSnapshot().getMax());
  }

  private long gets() {
    return node.metrics().getGauges((name, gauge) -> name.startsWith("gets.")).values().stream()
        .mapToLong(gauge -> (Long) gauge.getValue())
        .sum();
  }

  private BatonClient connect(String fabric) {
    return BatonClient.builder().nodes("127.0.0.1:" + node.port()).fabric(fabric).connect();
  }

  private String run(String... arguments) throws IOException {
    ViewCommand command =
        (ViewCommand)
            Baton.parser(Map.of()).parseArgs(arguments).subcommand().commandSpec().userObject();
    try (AdminClient admin =
        new AdminClient(List.of(node.address()), Credentials.NONE, Rig.PATIENCE)) {
      return String.join("\n", command.run(admin));
    }
  }

  private static void assertHas(String pattern, String text) {
    assertTrue(Pattern.compile(pattern).matcher(text).find(), text);
  }
}
