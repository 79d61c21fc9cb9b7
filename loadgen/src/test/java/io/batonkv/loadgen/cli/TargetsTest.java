package io.batonkv.loadgen.cli;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.abort;

import io.batonkv.client.BatonClient;
import io.batonkv.loadgen.load.Keys;
import io.batonkv.server.cli.ChildProcess;
import io.batonkv.server.serve.Node;
import io.batonkv.server.serve.NodeSettings;
import io.batonkv.server.serve.Settings;
import io.batonkv.transport.tls.TestAuthority;
import java.io.File;
import java.io.IOException;
import java.io.StringWriter;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/**
 * Whole runs with {@code --target}, {@code --blocking} and {@code --skip-load}, on real servers.
 */
@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class TargetsTest {
  private static final String ONLY_READS = "readproportion=1\n";
  private static final String EVERY_KIND =
      """
      readproportion=0.4
      updateproportion=0.2
      insertproportion=0.2
      readmodifywriteproportion=0.2
      """;

  @TempDir Path directory;

  @Test
  void valkeyOrRedisIsLoadedAndVerified() throws Exception {
    int port = freePort();
    try (ChildProcess server =
        start(program("valkey-server", "redis-server"), "--bind 127.0.0.1 --port " + port)) {
      server.awaitOutput("Ready to accept");
      assertServes("valkey", "redis://127.0.0.1:" + port);

      Files.writeString(directory.resolve("hosts"), "127.0.0.2 db\n127.0.0.1 db\n");
      Map<String, String> hosts = Map.of("JAVA_TOOL_OPTIONS", "-Djdk.net.hosts.file=hosts");
      String run = "run --keys 2 --warmup 0 --duration 1ms --target redis://db:" + port;
      new ChildProcess(Loadgen.class, directory, hosts, run.split(" ", -1)).assertExits(0);
    }
  }

  /** A node's Redis port stands in for the peer, whose build may lack TLS. */
  @Test
  void aTargetIsReachedInTlsAndItsCertificateIsChecked() throws Exception {
    TestAuthority authority = new TestAuthority();
    Path certificate = directory.resolve("certificate");
    Path key = directory.resolve("key");
    authority.issue("127.0.0.1").write(certificate, key);
    Path right = Files.write(directory.resolve("right"), authority.pem());
    Path wrong = Files.write(directory.resolve("wrong"), new TestAuthority().pem());
    NodeSettings.Builder settings =
        NodeSettings.builder()
            .port(0)
            .fabrics(List.of("tcp"))
            .maxData(64 << 20)
            .parse(Settings.RESP_PORT, "0")
            .set(Settings.TLS_CERT, certificate)
            .set(Settings.TLS_KEY, key);
    try (Node node = Node.start(settings.build())) {
      String run = "run --target valkey://127.0.0.1:" + node.respPort().orElseThrow();
      run(0, run + " --tls always --value-size 300k --depth 4");
      run(0, run + " --tls always --tls-ca " + right);
      assertContains(run(3, run + " --tls always --tls-ca " + wrong), "cannot connect to");
      assertContains(run(2, run + " --tls-ca " + right), "needs --tls always");
      run(3, run);
    }
  }

  @Test
  void memcachedIsLoadedAndVerified() throws Exception {
    String flags = "-l 127.0.0.1 -p -1 -t 1 -u " + System.getProperty("user.name");
    Path ports = directory.resolve("ports");
    try (ChildProcess server = start(program("memcached"), flags)) {
      while (!Files.exists(ports)) {
        assertTrue(ProcessHandle.of(server.pid()).isPresent(), server.err());
        Thread.sleep(10);
      }
      String url = "memcached://127.0.0.1:" + Files.readString(ports).replaceAll("\\D", "");
      assertServes("memcached", url);
      assertContains(run(3, "run --value-size 2m --target " + url), "too large");
    }
  }

  @Test
  void anUnreachableTargetIsNamed() throws IOException {
    try (Socket notListening = new Socket()) {
      notListening.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
      String url = "valkey://127.0.0.1:" + notListening.getLocalPort();
      assertContains(run(3, "run --target " + url), "cannot connect to " + url);
    }
  }

  @Test
  void blockingCallersRunEachKindOfOperationAndCatchAForeignValue() throws IOException {
    NodeSettings settings =
        NodeSettings.builder().port(0).fabrics(List.of("tcp")).maxData(8 << 20).build();
    try (Node node = Node.start(settings);
        BatonClient other = BatonClient.connect("127.0.0.1:" + node.port())) {
      String run = "run --blocking --clients 2 --nodes 127.0.0.1:" + node.port();
      assertContains(run(0, run + " --json -"), "\"blocking\": true", "\"ops\": 300,");
      other.put(Keys.name(0).getBytes(US_ASCII), new byte[64]);
      assertContains(run(1, run + " --skip-load", ONLY_READS), "baton~0000000000 has a torn");
    }
  }

  @Test
  void aRunChangesNoValueThatItDidNotWrite() throws IOException {
    NodeSettings settings =
        NodeSettings.builder().port(0).fabrics(List.of("tcp")).maxData(8 << 20).build();
    try (Node node = Node.start(settings);
        BatonClient user = BatonClient.connect("127.0.0.1:" + node.port())) {
      String run = "run --nodes 127.0.0.1:" + node.port();
      byte[] key = "user000000000001".getBytes(US_ASCII);
      long version = user.put(key, "Ada".getBytes(US_ASCII));
      run(0, run);
      run(0, run + " --value-size 100");
      assertEquals(version, user.getEntry(key).version());

      key = Keys.name(1).getBytes(US_ASCII);
      version = user.put(key, "Grace".getBytes(US_ASCII));
      assertContains(run(3, run), Keys.name(1) + ": it holds a value that baton-loadgen did not");
      assertContains(
          run(3, run + " --skip-load"), Keys.name(1) + " holds a value that baton-loadgen");
      assertEquals(version, user.getEntry(key).version());
    }
  }

  private void assertServes(String name, String url) throws IOException {
    assertContains(run(3, "run --skip-load --target " + url), "run once without --skip-load");
    assertContains(
        run(0, "run --clients 3 --threads 2 --json - --target " + url),
        "\"fabric\": \"tcp\"",
        "\"target\": \"" + name + "\"",
        "\"ops\": 300,");
    assertContains(run(0, "sweep --skip-load --depth 1,4 --target " + url), "target " + name);
  }

  private String run(int status, String args) throws IOException {
    return run(status, args, EVERY_KIND);
  }

  /** Verified, and counted rather than timed, so that a stall takes no operation away. */
  private String run(int status, String args, String mix) throws IOException {
    Path workload =
        Files.writeString(
            directory.resolve("workload"),
            mix + "operationcount=300\nfieldcount=1\nfieldlength=64\n");
    String all = args + " --keys 2 --warmup 0 --verify --timeout 30s --workload " + workload;
    StringWriter output = new StringWriter();
    int exited = InProcess.loadgen(output, output, all.split(" ", -1));
    assertEquals(status, exited, output::toString);
    return output.toString();
  }

  private ChildProcess start(Path program, String flags) throws IOException {
    ProcessBuilder command = new ProcessBuilder(program.toString()).directory(directory.toFile());
    command.command().addAll(List.of(flags.split(" ", -1)));
    command.environment().put("MEMCACHED_PORT_FILENAME", "ports");
    return new ChildProcess(command, directory);
  }

  private static Path program(String... names) {
    return Stream.of(System.getenv("PATH").split(File.pathSeparator, -1))
        .flatMap(place -> Stream.of(names).map(name -> Path.of(place, name)))
        .filter(Files::isExecutable)
        .findFirst()
        .orElseGet(
            () -> {
              String why = String.join(" or ", names) + " is not installed";
              assertNotEquals("true", System.getenv("CI"), why);
              return abort(why);
            });
  }

  private static int freePort() throws IOException {
    try (ServerSocket socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      return socket.getLocalPort();
    }
  }

  private static void assertContains(String output, String... parts) {
    for (String part : parts) {
      assertTrue(output.contains(part), output);
    }
  }
}
