package io.batonkv.server.lean;

import static io.batonkv.server.access.SecureNodes.bytes;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.batonkv.client.BatonClient;
import io.batonkv.client.BatonException;
import io.batonkv.protocol.map.NodeAddresses;
import io.batonkv.server.cluster.Clusters;
import io.batonkv.server.ops.AdminClient;
import io.batonkv.server.resp.RespTestClient;
import io.batonkv.transport.connect.Credentials;
import io.batonkv.transport.connect.DialSettings;
import io.batonkv.transport.connect.Secret;
import io.batonkv.transport.link.Rig;
import io.batonkv.transport.tls.TestAuthority;
import io.batonkv.transport.tls.TlsMode;
import io.batonkv.transport.tls.Trust;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.UUID;

/**
 * Aims a storm at the first of three nodes in TLS, for {@code scripts/benchmark storm}. The
 * arguments are the launcher, a directory, the part, and the number of clients or connections.
 */
public final class StormBenchmark implements AutoCloseable {
  private static final int NODES = 3;
  private static final Duration PATIENCE = Duration.ofMinutes(2);

  /** Time for a lease that the storm's end has cost to show in the metrics. */
  private static final Duration SETTLING = Duration.ofSeconds(2);

  private static final String KEY = "key";
  private static final String VALUE = "value";

  private interface Visit {
    void connectAndGet() throws Exception;
  }

  private final TestAuthority authority = new TestAuthority();
  private final String secret = UUID.randomUUID().toString();
  private final Credentials credentials =
      Credentials.of(Secret.of(bytes(secret)), TlsMode.ALWAYS, Trust.ANY);
  private final List<WatchedNode> nodes = new ArrayList<>();

  private StormBenchmark() throws Exception {}

  public static void main(String[] args) throws Exception {
    boolean passed;
    try (StormBenchmark benchmark = new StormBenchmark()) {
      benchmark.startCluster(args[0], Files.createTempDirectory(Path.of(args[1]), args[2]));
      passed = benchmark.run(args[2], Integer.parseInt(args[3]));
    }
    System.out.println(args[2] + (passed ? ": passed" : ": FAILED"));
    System.exit(passed ? 0 : 1);
  }

  @Override
  public void close() {
    nodes.forEach(WatchedNode::kill);
  }

  private void startCluster(String launcher, Path directory) throws Exception {
    Files.writeString(directory.resolve("secret"), secret);
    authority.issue("127.0.0.1").write(directory.resolve("cert"), directory.resolve("key"));
    for (int i = 0; i < NODES; i++) {
      String flags =
          "server --bind 127.0.0.1 --port 0 --resp-port 0 --fabrics tcp --tls always --tls-cert cert"
              + " --tls-key key --secret-file secret --data-dir data-"
              + i
              + (i == 0 ? "" : " --join " + first().address);
      ProcessBuilder command = new ProcessBuilder(launcher).directory(directory.toFile());
      command.command().addAll(List.of(flags.split(" ", -1)));
      // A forgotten BATON_JOIN or BATON_LEASE must not reach these nodes.
      command.environment().keySet().removeIf(name -> name.matches("BATON_(?!JAVA_OPTS$).*"));
      nodes.add(new WatchedNode(command, directory));
    }
    try (AdminClient admin =
        new AdminClient(NodeAddresses.parse(first().address), credentials, Rig.PATIENCE)) {
      Clusters.awaitHealthy(admin, NODES);
    }
    // A healthy cluster may still be evening out its primaries.
    for (List<Long> seen = List.of(); !seen.equals(gauges("map.version")); ) {
      seen = gauges("map.version");
      Thread.sleep(SETTLING.toMillis());
    }
  }

  private boolean run(String part, int count) throws Exception {
    System.out.printf(
        "measured: %s, %d nodes in TLS, %d cores%n",
        part, NODES, Runtime.getRuntime().availableProcessors());
    List<Long> lostBefore = gauges("lease.lost");
    List<Long> versionsBefore = gauges("map.version");
    boolean served =
        switch (part) {
          case "clients" -> clients(count);
          case "silent" -> silent(count);
          default -> throw new IllegalArgumentException("the parts are clients and silent");
        };
    Thread.sleep(SETTLING.toMillis());
    List<Long> lost = gauges("lease.lost");
    for (int i = 0; i < NODES; i++) {
      lost.set(i, lost.get(i) - lostBefore.get(i));
    }
    List<Long> versions = gauges("map.version");
    System.out.printf(
        "leases lost by each node: %s; the map's version %s%n",
        lost,
        versions.equals(versionsBefore)
            ? "did not change"
            : "went from " + versionsBefore + " to " + versions);
    boolean kept = lost.stream().allMatch(times -> times == 0);
    if (!kept) {
      for (WatchedNode node : nodes) {
        node.log()
            .lines()
            .filter(line -> line.contains("lease"))
            .limit(10)
            .forEach(line -> System.out.println("  " + node.address + ": " + line));
      }
    }
    return served && kept;
  }

  private boolean clients(int count) throws Exception {
    try (ClientStorm storm = new ClientStorm(first().address, credentials, count)) {
      return storm.run(PATIENCE);
    }
  }

  private boolean silent(int count) throws Exception {
    try (BatonClient client = connect()) {
      client.put(bytes(KEY), bytes(VALUE));
    }
    int port = first().port();
    int redis = first().respPort();
    byte[] none = {};
    List<Boolean> served =
        List.of(
            behind("the node's port, silent", port, count, none, this::getNatively),
            behind("the node's port, HELLO", port, count, BareTcpClient.hello(), this::getNatively),
            behind("the Redis port, silent", redis, count, none, this::getByRedis),
            behind("the Redis port, TLS's hello", redis, count, clientHello(), this::getByRedis));
    return !served.contains(false);
  }

  /** The real client comes right after the last connection, and has one try. */
  private boolean behind(String label, int port, int count, byte[] firstBytes, Visit visit)
      throws Exception {
    // The first visit loads classes.
    visit.connectAndGet();
    double calmMs = millisOf(visit);
    long startNs = System.nanoTime();
    try (SilentConnections silent = new SilentConnections(port, count, firstBytes)) {
      System.out.printf(
          "%s: %d connections in %.1f s; ", label, count, (System.nanoTime() - startNs) / 1e9);
      System.out.printf(
          "a client connects and GETs in %.0f ms, the next in %.0f ms, and one before them in %.0f ms;"
              + " the node has dropped %d%n",
          millisOf(visit), millisOf(visit), calmMs, silent.dropped());
      return true;
    } catch (BatonException | IOException e) {
      System.out.println("a client was NOT served: " + e.getMessage());
      return false;
    } finally {
      Thread.sleep(SETTLING.toMillis());
    }
  }

  private static double millisOf(Visit visit) throws Exception {
    long startNs = System.nanoTime();
    visit.connectAndGet();
    return (System.nanoTime() - startNs) / 1e6;
  }

  private void getNatively() {
    try (BatonClient client = connect()) {
      assertArrayEquals(bytes(VALUE), client.get(bytes(KEY)));
    }
  }

  private void getByRedis() throws Exception {
    Socket socket =
        authority.sockets().createSocket(InetAddress.getLoopbackAddress(), first().respPort());
    try (RespTestClient client = new RespTestClient(socket)) {
      socket.setSoTimeout((int) DialSettings.DEFAULT_TIMEOUT.toMillis());
      client.call("AUTH", secret);
      assertEquals("$" + VALUE, client.call("GET", KEY));
    }
  }

  private BatonClient connect() {
    return BatonClient.builder().nodes(first().address).secret(bytes(secret)).connect();
  }

  /** The first record of TLS, to which a node answers with a key exchange and a signature. */
  private static byte[] clientHello() throws IOException {
    ByteBuffer record = ByteBuffer.allocate(32 << 10);
    Trust.ANY.dialling("").wrap(ByteBuffer.allocate(0), record);
    return Arrays.copyOf(record.array(), record.position());
  }

  private WatchedNode first() {
    return nodes.get(0);
  }

  private List<Long> gauges(String name) throws Exception {
    List<Long> values = new ArrayList<>();
    for (WatchedNode node : nodes) {
      values.add(node.gauge(name));
    }
    return values;
  }
}
