package io.batonkv.server.cluster;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.batonkv.client.BatonClient;
import io.batonkv.protocol.map.Member;
import io.batonkv.protocol.map.NodeAddresses;
import io.batonkv.server.log.LocalDisk;
import io.batonkv.server.ops.AdminClient;
import io.batonkv.server.ops.ClusterStatus;
import io.batonkv.server.serve.Node;
import io.batonkv.server.serve.NodeSettings;
import io.batonkv.server.serve.Settings;
import io.batonkv.transport.connect.Connector;
import io.batonkv.transport.connect.Credentials;
import io.batonkv.transport.connect.DialSettings;
import io.batonkv.transport.connect.Dialer;
import io.batonkv.transport.link.AsyncSteps;
import io.batonkv.transport.link.LoopThread;
import io.batonkv.transport.link.Rig;
import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.net.HttpURLConnection;
import java.net.Proxy;
import java.net.URI;
import java.nio.file.Path;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Nodes in this JVM that each keep one address and one command for life, as on real hosts. The
 * addresses are a random corner of the loopback range, so no other test's ports can collide.
 */
final class LoopbackCluster implements AutoCloseable {
  private static final int PORT = 17_500;

  private final Path directory;
  private final String prefix;
  private final ExecutorService starter = Executors.newCachedThreadPool();
  private final CompletableFuture<Boolean> stop = new CompletableFuture<>();
  private final Map<Integer, Future<Node>> nodes = new TreeMap<>();
  private final Map<Integer, NodeSettings> commands = new HashMap<>();

  LoopbackCluster(Path directory) {
    this.directory = directory;
    SecureRandom random = new SecureRandom();
    prefix = "127." + random.nextInt(100, 250) + "." + random.nextInt(250) + ".";
  }

  /** Nodes 9 and 10 are in one order as numbers, and in the other as text. */
  String address(int n) {
    return prefix + n + ":" + PORT;
  }

  String addresses(int... numbers) {
    return IntStream.of(numbers).mapToObj(this::address).collect(Collectors.joining(","));
  }

  Path dataDir(int n) {
    return directory.resolve(Integer.toString(n));
  }

  NodeSettings.Builder settings(int n, int... join) {
    return NodeSettings.builder()
        .parse(Settings.BIND, prefix + n)
        .port(PORT)
        .set(Settings.ADMIN_PORT, PORT + 9)
        .set(Settings.JOIN, join.length == 0 ? List.of() : NodeAddresses.parse(addresses(join)))
        .fabrics(List.of("tcp"))
        .lease(Clusters.LEASE)
        .workers(1)
        .maxData(16 << 20)
        .dataDir(dataDir(n));
  }

  /** Begins a start, as {@link #restart} does. */
  void start(int n, NodeSettings.Builder settings) {
    commands.put(n, settings.build());
    restart(n);
  }

  void restart(int... numbers) {
    for (int n : numbers) {
      NodeSettings command = commands.get(n);
      nodes.put(n, starter.submit(() -> Node.start(command, stop)));
    }
  }

  /** Waits until it has started. */
  Node node(int n) throws Exception {
    return nodes.get(n).get();
  }

  /** Waits until its start has failed, and returns why. */
  String refusal(int n) {
    return assertThrows(ExecutionException.class, nodes.remove(n)::get).getCause().getMessage();
  }

  /** The others are not told. */
  void halt(int... numbers) throws Exception {
    for (int n : numbers) {
      nodes.remove(n).get().closeWithoutHandover();
    }
  }

  void wipe(int n) throws IOException {
    new LocalDisk(dataDir(n)).delete("");
  }

  /** The status and the text, or an empty string if the port is closed. */
  String ready(int n) {
    try {
      URI uri = URI.create("http://" + prefix + n + ":" + (PORT + 9) + "/ready");
      HttpURLConnection http = (HttpURLConnection) uri.toURL().openConnection(Proxy.NO_PROXY);
      int status = http.getResponseCode();
      try (InputStream body = status == 200 ? http.getInputStream() : http.getErrorStream()) {
        return status + " " + new String(body.readAllBytes(), UTF_8).strip();
      }
    } catch (IOException closed) {
      return "";
    }
  }

  void awaitReady(int n, String words) throws Exception {
    Rig.eventually("/ready has '" + words + "'", () -> ready(n).contains(words));
  }

  /** Dials a node as a member of some cluster would, whether or not it is let in. */
  void call(int n, PeerIntent intent) {
    try (LoopThread thread = new LoopThread("caller");
        Dialer dialer =
            new Dialer(thread, new DialSettings("tcp", Credentials.NONE, Rig.PATIENCE, 1))) {
      Connector connector = dialer.to(NodeAddresses.parse(address(n)), intent.encode());
      AsyncSteps.on(thread, connector::connect).handle((connection, refused) -> true).join();
    }
  }

  BatonClient connect(int... seeds) {
    return BatonClient.builder().nodes(addresses(seeds)).timeout(Duration.ofSeconds(60)).connect();
  }

  AdminClient admin(int... seeds) {
    return new AdminClient(
        NodeAddresses.parse(addresses(seeds)), Credentials.NONE, Duration.ofSeconds(20));
  }

  /** Waits until it is healthy with just these members, all started. */
  ClusterStatus awaitHealthy(int... members) throws Exception {
    for (int n : members) {
      node(n);
    }
    try (AdminClient admin = admin(members)) {
      return Clusters.await(
          admin,
          report ->
              report.healthy()
                  && report.map().members().size() == members.length
                  && report.map().members().stream().allMatch(Member::isAlive));
    }
  }

  @Override
  public void close() throws InterruptedException, IOException {
    stop.complete(true);
    for (Future<Node> node : nodes.values()) {
      try {
        node.get().closeWithoutHandover();
      } catch (ExecutionException e) {
        assertInstanceOf(InterruptedIOException.class, e.getCause());
      }
    }
    starter.shutdown();
  }
}
