package io.batonkv.server.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.client.BatonClient;
import io.batonkv.server.config.Durations;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.jar.Attributes;
import java.util.jar.JarOutputStream;
import java.util.jar.Manifest;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** The command as users meet it: child processes, against one node that is a child too. */
@Timeout(120)
class BatonCommandTest {
  private static final String SECRET = "a secret of enough bytes,\non two lines";

  @TempDir static Path directory;
  private static ChildProcess server;
  private static String address;
  private static BatonClient client;

  @BeforeAll
  @Timeout(120)
  static void startNode() throws Exception {
    Files.writeString(directory.resolve("secret"), SECRET + "\n");
    Files.writeString(
        directory.resolve("node.properties"),
        "port=0\nfabrics=tcp\ndata-dir=data\nmax-data=64m\nsecret-file=secret\n");
    server =
        new ChildProcess(Baton.class, directory, Map.of(), "server", "--config=node.properties");
    server.awaitOutput(" with tcp\n");
    address = server.out().replaceAll("(?s).*:(\\d+) .*", "127.0.0.1:$1");
    client = BatonClient.builder().nodes(address).secret(bytes(SECRET)).connect();
  }

  @AfterAll
  @Timeout(120)
  static void sigtermSavesTheDataAndExitsWithZero() throws Exception {
    try (ChildProcess node = server) {
      client.close();
      node.terminate().assertExits(0);
      assertEquals("baton ready on " + address + " with tcp\n", node.out());
      assertTrue(Files.exists(directory.resolve("data/journal-0.0000000001.log")));
      assertFalse(node.err().contains("\tat "), node.err());
    }
  }

  @Test
  void anyBytesGoInByStdinAndComeBackExactly() throws Exception {
    byte[] value = {0, -1, '\n', 27, '\r', '\n'};
    baton("put", "binary").input(value).assertExits(0);
    assertArrayEquals(value, baton("get", "binary").assertExits(0).outBytes());
  }

  @Test
  void argumentsAreLiteralAndUtf8EvenInTheCLocale() throws Exception {
    launchedInTheCLocale("put @secret '${user.home}'$'\\303\\251'").assertExits(0);
    assertArrayEquals(bytes("${user.home}é"), client.get(bytes("@secret")));
  }

  @Test
  void anArgumentThatIsNotUtf8IsRefused() throws Exception {
    launchedInTheCLocale("put $'caf\\351' x").assertFails(2, "the key could not be read as UTF-8");
    launchedInTheCLocale("put k --file $'caf\\351'")
        .assertFails(2, "could not be read as a UTF-8 name");
  }

  @Test
  void aKeyPutWithATimeToLiveExpires() throws Exception {
    client.put(bytes("brief"), bytes("old"));
    baton("put", "brief", "--file", "secret", "--ttl", "1ms").assertExits(0);
    while (client.get(bytes("brief")) != null) {
      Thread.sleep(1);
    }
    baton("get", "brief").assertFails(1, "'brief' is absent");
  }

  @Test
  void aWatchPrintsEachChangeOnceAcrossRuns() throws Exception {
    ChildProcess first = baton("watch", "w/", "--cursor-file", "place");
    first.awaitOutput("watching 'w/'");
    long version = client.put(bytes("w/a\tb"), bytes("one\n"));
    first.awaitOutput("one");
    assertEquals("put\t" + version + "\tw/a\\tb\tone\\n\n", first.terminate().assertExits(0).out());

    client.delete(bytes("w/a\tb"));
    String out =
        baton("watch", "w/", "--cursor-file", "place", "--count", "1").assertExits(0).out();
    assertEquals("del\tw/a\\tb\n", out.replaceFirst("\t\\d+", ""));
    baton("watch", "w/", "--cursor-file", "secret").assertFails(2, "secret: the cursor is damaged");
  }

  @Test
  void aScriptTakesALockRenewsItAndReleasesIt() throws Exception {
    String token =
        baton("put", "lock", "me", "--if-absent", "--ttl", "1h").assertExits(0).out().strip();
    baton("put", "lock", "you", "--if-absent").assertFails(1, "'lock' is present");
    baton("expire", "lock", "3h").assertExits(0);
    Duration left = Durations.parse(baton("ttl", "lock").assertExits(0).out());
    assertEquals(2, left.toHours());
    assertEquals(token + "\nme", baton("get", "lock", "--show-version").assertExits(0).out());
    String next =
        baton("put", "lock", "still me", "--if-version", token).assertExits(0).out().strip();
    baton("del", "lock", "--if-version", token).assertFails(1, "its version is not " + token);
    assertTrue(client.delete(bytes("lock"), Long.parseLong(next)));
  }

  @Test
  void expiryIsSetByIncrAndGetAndClearedByPersist() throws Exception {
    baton("incr", "hits", "--ttl", "1h").assertExits(0);
    assertTrue(client.getEntry(bytes("hits")).expiresAt().isPresent());
    baton("persist", "hits").assertExits(0);
    assertTrue(client.getEntry(bytes("hits")).expiresAt().isEmpty());
    assertEquals("1", baton("get", "hits", "--expire", "1h").assertExits(0).out());
    assertTrue(client.getEntry(bytes("hits")).expiresAt().isPresent());
  }

  @Test
  void delRemovesAKeyAndSaysWhenThereIsNone() throws Exception {
    client.put(bytes("doomed"), bytes("x"));
    baton("del", "doomed").assertExits(0);
    assertNull(client.get(bytes("doomed")));
    baton("del", "doomed").assertFails(1, "absent");
  }

  @Test
  void incrPrintsTheSumAndTakesItsStepFromNoVariable() throws Exception {
    assertEquals("-5\n", baton("incr", "count", "--by", "-5").assertExits(0).out());
    assertEquals("-4\n", baton(Map.of("BATON_BY", "9"), "incr", "count").assertExits(0).out());
  }

  @Test
  void scanPrintsOneEscapedLineAnEntryAndNeverLoadsTheNode() throws Exception {
    client.put(bytes("scan\n1"), bytes("\033[2J\té"));
    client.put(bytes("other"), bytes("x"));
    Map<String, String> logClasses = Map.of("JAVA_TOOL_OPTIONS", "-Xlog:class+load:file=classes");
    assertEquals(
        "scan\\n1\t\\x1b[2J\\té\n", baton(logClasses, "scan", "scan").assertExits(0).out());
    String classes = Files.readString(directory.resolve("classes"));
    assertTrue(classes.contains(" io.batonkv.client.BatonClient "));
    assertFalse(
        classes.contains(" net.openhft.") || classes.contains(" io.batonkv.server.serve.Node "));
  }

  @Test
  void rangePrintsEntriesInOrderFromEitherEnd() throws Exception {
    List.of("~c", "~a", "~d", "~b").forEach(key -> client.put(bytes(key), bytes("x")));
    assertEquals("~b\tx\n~c\tx\n", baton("range", "~b", "--limit", "2").assertExits(0).out());
    assertEquals(
        "~c\tx\n~b\tx\n",
        baton("range", "", "~d", "--reverse", "--limit", "2").assertExits(0).out());
  }

  @Test
  void aKeyThatScanPrintsCanBeGivenBack() throws Exception {
    byte[] key = {'i', 'd', 0, -1, '\n', '\\'};
    client.put(key, bytes("41"));
    String printed = baton("scan", typed("id\\x00")).assertExits(0).out().split("\t", -1)[0];
    assertEquals("42\n", baton("incr", typed(printed)).assertExits(0).out());
    baton("del", typed(printed)).assertExits(0);
    assertNull(client.get(key));
  }

  @Test
  void aBackslashInATextKeyMeansItselfUnlessTheKeyIsSaidToBeEscaped() throws Exception {
    baton("put", typed("C:\\temp"), "literal").assertExits(0);
    assertArrayEquals(bytes("literal"), client.get(bytes("C:\\temp")));
    client.put(bytes("a\tb"), bytes("tab"));
    baton("get", typed("a\\tb")).assertFails(1, "add --escaped");
    assertEquals("tab", baton("get", "--escaped", typed("a\\tb")).assertExits(0).out());
  }

  @Test
  void aSecretIsTheSameHoweverAnEditorSavedIt() throws Exception {
    String saved = "\uFEFF" + SECRET.replace("\n", " \r\n") + "\r\n";
    Path file = Files.writeString(directory.resolve("saved"), saved);
    BatonClient.builder().nodes(address).secret(Files.readAllBytes(file)).connect().close();
    baton("get", "nothing", "--secret-file", "saved").assertFails(1, "absent");
  }

  @Test
  void anOversizedKeyOrValueIsWrongUsage() throws Exception {
    baton("get", "k".repeat(1025)).assertFails(2, "the key has 1,025 bytes");
    baton("put", "k").input(new byte[(16 << 20) + 1]).assertFails(2, "over 16 MiB");
  }

  @Test
  void aWrongSecretIsNamed() throws Exception {
    Files.writeString(directory.resolve("wrong"), "another secret, as long");
    baton("get", "k", "--secret-file", "wrong").assertFails(3, "secret");
  }

  @Test
  void anUnreachableNodeIsNamed() throws Exception {
    try (Socket notListening = new Socket()) {
      notListening.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
      String nobody = "127.0.0.1:" + notListening.getLocalPort();
      baton("get", "k", "--nodes", nobody).assertFails(3, "cannot connect to " + nobody);
    }
  }

  @Test
  void eachAddressOfAHostNameIsTried() throws Exception {
    Files.writeString(
        directory.resolve("hosts"), "127.0.0.2 db gone\n127.0.0.1 db\n127.0.0.3 db gone\n");
    Map<String, String> hosts = Map.of("JAVA_TOOL_OPTIONS", "-Djdk.net.hosts.file=hosts");
    String port = address.replaceAll(".*:", ":");
    baton(hosts, "put", "by name", "x", "--nodes", "db" + port).assertExits(0);
    String said = baton(hosts, "get", "k", "--nodes", "gone" + port).assertExits(3).err();
    assertTrue(said.contains("(at 127.0.0.2)") && said.contains("(at 127.0.0.3)"), said);
  }

  @Test
  void aTakenPortIsNamed() throws Exception {
    try (ChildProcess second = baton("server", "--port", address.replaceAll(".*:", ""))) {
      second.assertFails(3, address.replaceAll(".*:", ":"));
    }
  }

  @Test
  void anAddressBeyondLoopbackWithoutASecretIsWrongUsage() throws Exception {
    try (ChildProcess open =
        baton(Map.of("BATON_SECRET_FILE", ""), "server", "--bind", "0.0.0.0", "--port", "0")) {
      open.assertFails(2, "--secret-file, or --insecure");
    }
  }

  private static ChildProcess baton(String... args) throws IOException {
    return baton(Map.of(), args);
  }

  private static ChildProcess baton(Map<String, String> more, String... args) throws IOException {
    Map<String, String> variables =
        new HashMap<>(Map.of("BATON_NODES", address, "BATON_SECRET_FILE", "secret"));
    variables.putAll(more);
    return new ChildProcess(Baton.class, directory, variables, args);
  }

  /** Runs a line of bash through the launcher, on a jar that stands for this test's class path. */
  private static ChildProcess launchedInTheCLocale(String arguments) throws IOException {
    Manifest manifest = new Manifest();
    Attributes attributes = manifest.getMainAttributes();
    attributes.put(Attributes.Name.MANIFEST_VERSION, "1.0");
    attributes.put(Attributes.Name.MAIN_CLASS, Baton.class.getName());
    attributes.put(
        Attributes.Name.CLASS_PATH,
        Stream.of(System.getProperty("java.class.path").split(":"))
            .map(entry -> Path.of(entry).toUri().toString())
            .collect(Collectors.joining(" ")));
    new JarOutputStream(Files.newOutputStream(directory.resolve("baton.jar")), manifest).close();
    String script = "source \"$0/base.sh\"; source \"$0/launch.sh\"; launch server baton.jar ";
    ProcessBuilder bash =
        new ProcessBuilder(
            "bash", "-c", script + arguments, Path.of("../scripts/lib").toRealPath().toString());
    bash.environment().keySet().retainAll(List.of("PATH"));
    bash.environment().putAll(Map.of("BATON_NODES", address, "BATON_SECRET_FILE", "secret"));
    bash.environment().putAll(Map.of("LC_ALL", "C", "JAVA_HOME", System.getProperty("java.home")));
    return new ChildProcess(bash.directory(directory.toFile()), directory);
  }

  /** {@link ChildProcess} expands escapes once. */
  private static String typed(String argument) {
    return argument.replace("\\", "\\\\");
  }

  private static byte[] bytes(String text) {
    return text.getBytes(UTF_8);
  }
}
