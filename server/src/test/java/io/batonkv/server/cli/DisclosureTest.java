package io.batonkv.server.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.client.BatonClient;
import io.batonkv.client.BatonException;
import io.batonkv.server.config.Commands;
import io.batonkv.server.config.SecretFile;
import io.batonkv.server.config.UsageException;
import io.batonkv.server.resp.RespTestClient;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.net.InetAddress;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** No value and no secret may appear in a log, a metric or an error. Keys may. */
@Timeout(120)
class DisclosureTest {
  private static final String MARK = "zq7mark";
  private static final String SECRET = MARK + "/Secret0123456789=";
  private static final String VALUE = MARK + "-value";
  private static final byte[] KEY = bytes("some-key");

  @TempDir Path directory;
  private final StringWriter said = new StringWriter();

  @AfterEach
  void nothingThatWasSaidHasTheMark() {
    byte[] mark = bytes(MARK);
    List<String> forms =
        List.of(
            MARK, HexFormat.of().formatHex(mark), Arrays.toString(mark).replaceAll("[]\\[]", ""));
    assertEquals(
        List.of(),
        said.toString()
            .lines()
            .filter(line -> forms.stream().anyMatch(line.toLowerCase(Locale.ROOT)::contains))
            .toList());
  }

  @Test
  void aNodeAtItsMostVerbose() throws Exception {
    Files.writeString(directory.resolve("secret"), SECRET);
    try (ChildProcess node =
        baton(
            "server --port=0 --admin-port=0 --resp-port=0 --max-data=1m --workers=2 --fabrics=tcp"
                + " --slow-after=1us")) {
      node.awaitOutput(" with tcp\n");
      String address = node.out().split(" ", -1)[3];
      failAsAClient(address);
      failOnTheRedisPort(portOf("protocol is", node));
      try (RespTestClient wrongPort = redis(Integer.parseInt(address.split(":", -1)[1]))) {
        wrongPort.send("AUTH " + SECRET + "\r\n");
        node.awaitOutput("does not speak Baton's protocol");
      }
      URI metrics = URI.create("http://127.0.0.1:" + portOf("/ready are", node) + "/metrics");
      try (InputStream page = metrics.toURL().openStream()) {
        said.append(new String(page.readAllBytes(), UTF_8));
      }
      try (ChildProcess slowlog = baton("slowlog --json --limit=100 --nodes=" + address);
          ChildProcess clients = baton("clients --json --nodes=" + address);
          ChildProcess stats = baton("stats --json --nodes=" + address)) {
        for (ChildProcess view : List.of(slowlog, clients, stats)) {
          said.append(view.assertExits(0).out()).append(view.err());
        }
        assertTrue(slowlog.out().contains("some-key"), slowlog.out());
      }
      said.append(node.terminate().assertExits(0).out()).append(node.err());
      assertTrue(node.err().contains(" DEBUG "), node.err());
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "server --secret-file " + SECRET,
        "server --config /" + SECRET,
        "server --secret " + SECRET,
        "server --secret=" + SECRET,
        "get key --secret-file " + SECRET,
        "get key --secret-file \uFFFD" + SECRET,
        "put key --file " + VALUE + VALUE,
        "put key unquoted " + VALUE,
        "put key -" + VALUE
      })
  void aMisplacedArgument(String arguments) {
    refuse(arguments.split(" ", -1));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        SECRET,
        MARK + "0123456789abcdef",
        MARK + " horse battery\n" + MARK + " staple",
        "secret=" + SECRET,
        "secret-file=" + SECRET
      })
  void aSecretInTheConfigFile(String text) throws IOException {
    refuse("server", "--config", Files.writeString(directory.resolve("config"), text).toString());
  }

  @Test
  void aMistypedNameIsShown() {
    refuse("server", "--config", "production-cluster.properties");
    assertTrue(said.toString().contains("production-cluster.properties"), said.toString());
  }

  @Test
  void theStackTraceForASecretInPlaceOfItsFile() {
    assertThrows(UsageException.class, () -> SecretFile.read(Path.of(SECRET)))
        .printStackTrace(new PrintWriter(said));
  }

  private void failAsAClient(String address) {
    BatonClient.Builder builder = BatonClient.builder().nodes(address);
    fail(() -> builder.secret(bytes(MARK)));
    fail(() -> builder.secret(bytes(SECRET + "wrong")).connect());
    try (BatonClient client = builder.secret(bytes(SECRET)).connect()) {
      client.put(bytes("large"), bytes(VALUE.repeat(10_000)));
      long version = client.put(KEY, bytes(VALUE));
      assertTrue(client.compareAndSet(KEY, version + 1, bytes(VALUE)).isEmpty());
      fail(() -> client.increment(KEY, 1));
      fail(() -> client.put(new byte[0], bytes(VALUE)));
      fail(() -> client.put(KEY, bytes(VALUE.repeat(100_000))));
      said.append(List.of(builder, client, "" + client.getEntry(KEY)).toString());
    }
  }

  /** Its replies go only to whoever sent the bytes, and quote them as Valkey's do. */
  private static void failOnTheRedisPort(int port) throws IOException {
    try (RespTestClient client = redis(port)) {
      client.call("AUTH", SECRET + "wrong");
      client.call("AUHT", SECRET);
      client.call("AUTH", SECRET, "default");
      client.call("HELLO", "2", "AUTH", SECRET);
      client.call("HELLO", SECRET);
      client.call("AUTH", SECRET);
      client.call(SECRET);
      client.call("SET", "some-key", VALUE, VALUE);
      client.call("SET", "some-key", VALUE, "EX", VALUE);
      client.call("SET", "some-key", VALUE.repeat(100_000));
      client.call("INCRBYFLOAT", "some-key", VALUE);
      assertEquals("$" + VALUE, client.call("GET", "some-key"));
      client.send("*1\r\n" + VALUE + "\r\n");
      client.read();
    }
  }

  private void fail(Executable call) {
    assertThrows(BatonException.class, call).printStackTrace(new PrintWriter(said));
  }

  private void refuse(String... arguments) {
    assertEquals(
        2, Commands.execute(Baton.parser(Map.of()).setErr(new PrintWriter(said)), arguments));
  }

  private ChildProcess baton(String arguments) throws IOException {
    return new ChildProcess(
        Baton.class,
        directory,
        Map.of("JAVA_TOOL_OPTIONS", "-Dorg.slf4j.simpleLogger.defaultLogLevel=trace"),
        (arguments + " --secret-file=secret").split(" ", -1));
  }

  private static int portOf(String what, ChildProcess node) throws IOException {
    Matcher line = Pattern.compile(what + " on port (\\d+)").matcher(node.err());
    assertTrue(line.find(), node.err());
    return Integer.parseInt(line.group(1));
  }

  private static RespTestClient redis(int port) throws IOException {
    return new RespTestClient(InetAddress.getLoopbackAddress(), port);
  }

  private static byte[] bytes(String text) {
    return text.getBytes(UTF_8);
  }
}
