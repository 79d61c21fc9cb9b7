package io.batonkv.loadgen.check;

import static java.util.stream.Collectors.joining;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.client.BatonClient;
import io.batonkv.protocol.map.NodeAddresses;
import io.batonkv.server.cli.Baton;
import io.batonkv.server.cli.ChildProcess;
import io.batonkv.server.cluster.Clusters;
import io.batonkv.server.ops.AdminClient;
import io.batonkv.transport.connect.Credentials;
import io.batonkv.transport.connect.Secret;
import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Nodes and a client, each on a host of its own in a {@link Sandbox}. Its files are in the working
 * directory.
 */
final class CapturedCluster implements AutoCloseable {
  static final Path SECRET = Path.of("secret");

  private static final int PORT = 7400;
  private static final Duration TIMEOUT = Duration.ofMinutes(1);

  /** With one /dev/shm the hosts would talk through shared memory, which no capture sees. */
  private static final List<String> OWN_SHM =
      List.of("unshare", "-m", "sh", "-ec", "mount -t tmpfs shm /dev/shm; exec \"$@\"", "sh");

  final NetworkHost clientHost;
  final List<NetworkHost> hosts = new ArrayList<>();
  private final boolean tlsOff;
  private final Map<NetworkHost, Process> nodes = new HashMap<>();

  /** Unless {@code tlsOff}, neither the nodes nor the clients are told anything about TLS. */
  CapturedCluster(NamespaceNetwork network, int size, boolean tlsOff) throws Exception {
    this.tlsOff = tlsOff;
    clientHost = network.addHost("client");
    for (int n = 1; n <= size; n++) {
      hosts.add(network.addHost("n" + n));
    }
  }

  void start(NetworkHost host) throws IOException, InterruptedException {
    List<String> arguments =
        words(
            "server --bind %s --port %d --join %s --secret-file %s --data-dir %s"
                .formatted(host.address(), PORT, addresses(), SECRET, host));
    List<String> command = new ArrayList<>(OWN_SHM);
    command.addAll(JavaCommand.of(List.of(), Baton.class.getName(), arguments));
    nodes.put(
        host,
        host.start(
            new ProcessBuilder(command).redirectError(Redirect.appendTo(log(host).toFile()))));
  }

  /** Returns the line in which the node says so. */
  String awaitReady(NetworkHost host) throws IOException {
    String line = nodes.get(host).inputReader().readLine();
    assertTrue(line != null, Files.readString(log(host)));
    return line;
  }

  void awaitHealthy() throws Exception {
    Credentials credentials = Credentials.of(Secret.of(Files.readAllBytes(SECRET)));
    clientHost.call(
        () -> {
          try (AdminClient admin =
              new AdminClient(NodeAddresses.parse(addresses()), credentials, TIMEOUT)) {
            return Clusters.awaitHealthy(admin, hosts.size());
          }
        });
  }

  void kill(NetworkHost host) {
    nodes.remove(host).destroyForcibly().onExit().join();
  }

  static Path log(NetworkHost host) {
    return Path.of(host + ".log");
  }

  BatonClient connect(byte[] secret) throws IOException, InterruptedException {
    BatonClient.Builder builder =
        BatonClient.builder().nodes(addresses()).secret(secret).timeout(TIMEOUT);
    return clientHost.call((tlsOff ? builder.tls("off") : builder)::connect);
  }

  /** Runs a {@code baton} command on the client's host, and returns its stdout. */
  String operate(String command) throws IOException, InterruptedException {
    String flags = " --nodes " + addresses() + " --secret-file " + SECRET + " --timeout 1m";
    try (ChildProcess process = baton(clientHost, command + flags)) {
      return process.assertExits(0).out();
    }
  }

  /** Its status is ignored, since the machine's own limits may fail a check. */
  String doctor(NetworkHost host) throws IOException, InterruptedException {
    try (ChildProcess process =
        baton(host, "doctor --bind " + host.address() + " --secret-file " + SECRET)) {
      ProcessHandle.of(process.pid()).ifPresent(running -> running.onExit().join());
      return process.out();
    }
  }

  @Override
  public void close() {
    List.copyOf(nodes.keySet()).forEach(this::kill);
  }

  private ChildProcess baton(NetworkHost host, String command)
      throws IOException, InterruptedException {
    ProcessBuilder builder =
        new ProcessBuilder(JavaCommand.of(List.of(), Baton.class.getName(), words(command)));
    return host.call(() -> new ChildProcess(builder, Path.of(".")));
  }

  private List<String> words(String command) {
    return List.of((command + (tlsOff ? " --tls off" : "")).split(" ", -1));
  }

  private String addresses() {
    return hosts.stream().map(host -> host.address() + ":" + PORT).collect(joining(","));
  }
}
