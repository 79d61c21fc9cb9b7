package io.batonkv.server.access;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.batonkv.client.BatonClient;
import io.batonkv.protocol.access.Rights;
import io.batonkv.protocol.access.Role;
import io.batonkv.protocol.access.UserChange;
import io.batonkv.server.ops.AdminClient;
import io.batonkv.server.serve.Node;
import io.batonkv.server.serve.NodeSettings;
import io.batonkv.server.serve.Settings;
import io.batonkv.transport.connect.Credentials;
import io.batonkv.transport.connect.Secret;
import io.batonkv.transport.link.Endpoints;
import io.batonkv.transport.link.Rig;
import io.batonkv.transport.tls.TlsMode;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Nodes in this JVM that have a secret in a file, each its own, and that insist on TLS. */
public final class SecureNodes implements AutoCloseable {
  public static final String SECRET = "the secret of these nodes";

  public final List<Node> nodes = new ArrayList<>();
  private final Path directory;
  private final List<AutoCloseable> clients = new ArrayList<>();

  public SecureNodes(Path directory) {
    this.directory = directory;
  }

  public Path secretFile(int node) {
    return directory.resolve("secret-" + node);
  }

  /** For the next node. */
  public NodeSettings.Builder settings() throws IOException {
    return NodeSettings.builder()
        .parse(Settings.BIND, "127.0.0.1")
        .port(0)
        .workers(2)
        .maxData(64 << 20)
        .lease(Duration.ofSeconds(1))
        .set(Settings.TLS, TlsMode.ALWAYS)
        .set(Settings.SECRET_FILE, Files.writeString(secretFile(nodes.size()), SECRET))
        .secret(Secret.of(bytes(SECRET)));
  }

  /** It joins the first. */
  public Node start(NodeSettings.Builder settings) throws IOException {
    nodes.add(
        Node.start(settings.build().joining(nodes.stream().limit(1).map(Node::address).toList())));
    return nodes.get(nodes.size() - 1);
  }

  public BatonClient.Builder client(String secret) {
    return BatonClient.builder()
        .nodes(Endpoints.describe(nodes.get(0).address()))
        .secret(bytes(secret))
        .timeout(Rig.PATIENCE);
  }

  /** It is closed with the nodes, as an admin client is. */
  public BatonClient connect(String secret) {
    return keep(client(secret).connect());
  }

  public AdminClient admin(String secret) {
    return keep(
        new AdminClient(
            List.of(nodes.get(0).address()),
            Credentials.of(Secret.of(bytes(secret))),
            Rig.PATIENCE));
  }

  /** Returns its secret. */
  public String addUser(String name, Role role, String... prefixes) throws IOException {
    String secret = Secret.generateFor(name);
    admin(SECRET).change(UserChange.add(name, rights(role, prefixes), verifierOf(secret)));
    return secret;
  }

  public static Rights rights(Role role, String... prefixes) {
    return new Rights(role, Stream.of(prefixes).map(p -> ByteBuffer.wrap(bytes(p))).toList());
  }

  public static ByteBuffer verifierOf(String secret) {
    return Secret.of(bytes(secret)).verifier().encode();
  }

  public static byte[] bytes(String text) {
    return text.getBytes(ISO_8859_1);
  }

  public static long metric(Node node, String name) {
    return (Long) node.metrics().getGauges().get(name).getValue();
  }

  public <T extends AutoCloseable> T keep(T client) {
    clients.add(client);
    return client;
  }

  @Override
  public void close() throws Exception {
    for (AutoCloseable client : clients) {
      client.close();
    }
    for (Node node : nodes) {
      node.closeWithoutHandover();
    }
    clients.clear();
    nodes.clear();
  }
}
