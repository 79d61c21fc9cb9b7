package io.batonkv.server.resp;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Other people's clients, with their default settings. */
@Timeout(120)
class RealClientsTest {
  /** Debian's, for which scripts/test installs redis-py. */
  private static final String PYTHON = "/usr/bin/python3";

  @TempDir Path directory;

  private final RespNodes nodes = new RespNodes();
  private String port = "";

  @BeforeEach
  void start() throws IOException {
    port = "" + nodes.add(RespNodes.settings().workers(2)).respPort().orElseThrow();
  }

  @AfterEach
  void stop() throws IOException {
    nodes.close();
  }

  @Test
  void valkeyCliPipesAndScans() throws Exception {
    List<String> keys = IntStream.range(0, 2000).mapToObj(i -> "key" + i).sorted().toList();
    String sets =
        keys.stream()
            .map(key -> RespTestClient.encode(List.of("SET", key, "v")))
            .collect(Collectors.joining());
    assertTrue(valkey("cli", sets, "--pipe").contains("errors: 0, replies: 2000"));
    assertEquals(keys, valkey("cli", "", "--scan").lines().sorted().toList());
    assertEquals("v\n", valkey("cli", "", "-3", "get", "key7"));
  }

  @Test
  void valkeyBenchmarkRunsAndCountsEveryIncrement() throws Exception {
    String report = valkey("benchmark", "", "-q", "-n", "2000", "-t", "ping,set,get,incr,mset");
    assertEquals(
        6, report.lines().filter(line -> line.contains("requests per second")).count(), report);
    assertFalse(report.contains("WARNING"), report);
    assertEquals("2000\n", valkey("cli", "", "get", "counter:__rand_int__"));
  }

  @Test
  void thePythonOfTheReadmeWorks() throws Exception {
    Matcher code =
        Pattern.compile("(?s)```python\n(.*?)```")
            .matcher(Files.readString(Path.of("../README.md")));
    assertTrue(code.find());
    assertEquals("True b'hello'\n", python(code.group(1).replace("6379", port)));
  }

  @Test
  void redisPyRunsPipelinesAndWatchedTransactions() throws Exception {
    String script =
        """
        import redis
        r = redis.Redis(port=%s)
        print(r.pipeline().set("a", 1, ex=1000).incrby("a", 4).mget("a", "b").execute())
        def double(pipe):
            seen = int(pipe.get("a"))
            if seen == 5:
                r.incr("a")
            pipe.multi()
            pipe.set("a", 2 * seen, keepttl=True)
        r.transaction(double, "a")
        print(r.get("a"), r.ttl("a") > 0, list(r.scan_iter()), r.info()["loading"], r.command()["mset"]["step_count"])
        """;
    assertEquals(
        "[True, 5, [b'5', None]]\nb'12' True [b'a'] 0 2\n", python(script.formatted(port)));
  }

  private String valkey(String tool, String input, String... arguments) throws Exception {
    List<String> command =
        new ArrayList<>(List.of(RedisPrograms.find("valkey-" + tool), "-p", port));
    command.addAll(List.of(arguments));
    return RedisPrograms.run(directory, input, command);
  }

  private String python(String script) throws Exception {
    RedisPrograms.require(
        Files.isDirectory(Path.of("/usr/lib/python3/dist-packages/redis")),
        "python3-redis is not installed");
    return RedisPrograms.run(directory, script, List.of(PYTHON, "-"));
  }
}
