package io.batonkv.server.access;

import static io.batonkv.server.access.SecureNodes.SECRET;
import static io.batonkv.server.access.SecureNodes.bytes;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.client.AuthenticationException;
import io.batonkv.client.BatonClient;
import io.batonkv.server.config.UsageException;
import io.batonkv.server.resp.RespTestClient;
import io.batonkv.server.serve.Node;
import io.batonkv.server.serve.NodeSettings;
import io.batonkv.server.serve.Settings;
import io.batonkv.transport.connect.Secret;
import io.batonkv.transport.link.Rig;
import io.batonkv.transport.tls.TestAuthority;
import io.batonkv.transport.tls.TlsMode;
import java.io.EOFException;
import java.io.IOException;
import java.io.StringWriter;
import java.net.InetAddress;
import java.net.Proxy;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import javax.net.ssl.HttpsURLConnection;
import javax.net.ssl.SSLException;
import org.bouncycastle.openssl.jcajce.JcaPEMWriter;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** An operator's own certificate and authority, on all three ports. */
class CertificateTest {
  private static final InetAddress LOOPBACK = InetAddress.getLoopbackAddress();

  @TempDir Path directory;
  private SecureNodes cluster;
  private TestAuthority authority;
  private Path certificate;
  private Path key;

  @BeforeEach
  void issue() throws Exception {
    cluster = new SecureNodes(directory);
    authority = new TestAuthority();
    certificate = directory.resolve("node.crt");
    key = directory.resolve("node.key");
    authority.issue("127.0.0.1").write(certificate, key);
  }

  @AfterEach
  void stop() throws Exception {
    cluster.close();
  }

  @Test
  void allPortsShowTheCertificateAndThenTheOneThatReplacesIt() throws Exception {
    Node node = cluster.start(certified());
    BatonClient client =
        cluster.keep(cluster.client(SECRET).fabric("tcp").tlsCa(authority.pem()).connect());
    RespTestClient redis = cluster.keep(redis(node, authority));
    String large = "v".repeat(3 << 20);
    assertEquals("+OK", redis.call("AUTH", SECRET));
    assertEquals("+OK", redis.call("SET", "k", large));
    assertEquals(200, health(node, authority));

    TestAuthority other = new TestAuthority();
    assertNotIssued(other);
    TestAuthority.Issued next = other.issue("127.0.0.1", "RSA");
    // Until its key has come too, the pair that it has stands.
    next.write(certificate, directory.resolve("next.key"));
    Thread.sleep(700);
    assertEquals(200, health(node, authority));
    next.write(certificate, key);
    Rig.eventually("the new certificate", () -> health(node, other) == 200);

    assertNotIssued(authority);
    cluster.client(SECRET).tlsCa(other.pem()).connect().close();
    assertEquals("-NOAUTH Authentication required.", cluster.keep(redis(node, other)).call("PING"));
    assertEquals("$" + large, redis.call("GET", "k"));
    assertArrayEquals(bytes(large), client.get(bytes("k")));
    assertEquals("+OK", redis.call("QUIT"));
    assertThrows(EOFException.class, redis::read);
    try (RespTestClient clear = new RespTestClient(node)) {
      assertThrows(IOException.class, () -> clear.call("AUTH", SECRET));
    }
  }

  @Test
  void anAuthorityIsCheckedOnLoopbackToo() throws Exception {
    cluster.start(cluster.settings().set(Settings.TLS, TlsMode.AUTO));
    assertNotIssued(authority);
  }

  @Test
  void aNodeJoinsOnlyOneWhoseCertificateIsForItsAddress() throws Exception {
    Path ca = Files.write(directory.resolve("ca.crt"), authority.pem());
    cluster.start(certified().set(Settings.TLS_CA, ca));
    cluster.start(certified().set(Settings.TLS_CA, ca));
    cluster.close();

    authority.issue("127.0.0.9").write(certificate, key);
    cluster.start(certified());
    assertNotIssued(authority);
    String why =
        assertThrows(IOException.class, () -> cluster.start(certified().set(Settings.TLS_CA, ca)))
            .getMessage();
    assertTrue(why.contains("certificate is not one that the given authority has issued"), why);
  }

  @ParameterizedTest
  @ValueSource(strings = {"EC", "RSA", "Ed25519"})
  void keysAreReadAsToolsWriteThemAndEditorsSaveThem(String algorithm) throws Exception {
    TestAuthority.Issued issued = authority.issue("127.0.0.1", algorithm);
    issued.write(certificate, key);
    NodeCertificate.read(certificate, key);

    StringWriter traditional = new StringWriter();
    try (JcaPEMWriter out = new JcaPEMWriter(traditional)) {
      out.writeObject(issued.key());
    }
    String both =
        "Bag Attributes\n"
            + Files.readString(certificate)
            + (algorithm.equals("RSA") ? traditional : Files.readString(key));
    Files.writeString(key, "\uFEFF" + both.replace("\n", " \r\n  ").strip());
    assertEquals(List.of(issued.certificate()), NodeCertificate.read(key, key).chain);
  }

  @Test
  void filesThatCannotServeAreNamed() throws Exception {
    assertUnusable("has no private key", certificate, certificate);
    assertUnusable("there is no certificate in PEM", key, key);
    Path stray = directory.resolve("stray.key");
    authority.issue("127.0.0.1").write(directory.resolve("stray.crt"), stray);
    assertUnusable("is not the key of the first certificate", certificate, stray);
    Files.writeString(stray, TestAuthority.pem("PRIVATE KEY", bytes("not a key at all")));
    assertUnusable("is damaged", certificate, stray);
  }

  @Test
  void beyondLoopbackTheRedisPortAndRdmaWaitToBeAskedFor() throws Exception {
    NodeSettings.Builder open =
        NodeSettings.builder().secret(Secret.of(bytes(SECRET))).parse(Settings.BIND, "192.0.2.1");
    assertFalse(open.build().wants("rdma"));
    assertTrue(open.build().wants("tcp"));
    assertTrue(open.build().toBuilder().parse(Settings.FABRICS, "rdma,tcp").build().wants("rdma"));
    assertTrue(
        open.build().toBuilder().parse(Settings.RDMA_ADDRESSES, "192.0.2.1").build().wants("rdma"));
    assertTrue(NodeSettings.builder().build().wants("rdma"));

    open.set(Settings.RESP_PORT, 6379);
    String why = assertThrows(IllegalArgumentException.class, open::build).getMessage();
    assertTrue(why.contains("--tls-cert") && why.contains("--tls off"), why);
    assertFalse(open.parse(Settings.TLS, "off").build().encryptsPorts());
  }

  private NodeSettings.Builder certified() throws IOException {
    return cluster
        .settings()
        .set(Settings.TLS_CERT, certificate)
        .set(Settings.TLS_KEY, key)
        .set(Settings.RESP_PORT, 0)
        .set(Settings.ADMIN_PORT, 0);
  }

  private void assertNotIssued(TestAuthority by) throws Exception {
    BatonClient.Builder client = cluster.client(SECRET).tlsCa(by.pem());
    String why = assertThrows(AuthenticationException.class, client::connect).getMessage();
    assertTrue(why.contains("certificate is not one that the given authority has issued"), why);
  }

  private static void assertUnusable(String words, Path certificate, Path key) {
    String why =
        assertThrows(UsageException.class, () -> NodeCertificate.read(certificate, key))
            .getMessage();
    assertTrue(why.contains(words), why);
  }

  private static RespTestClient redis(Node node, TestAuthority trusted) throws Exception {
    return new RespTestClient(trusted.connect(LOOPBACK, node.respPort().orElseThrow()));
  }

  /** The status, or 0 if the certificate is another authority's. */
  private static int health(Node node, TestAuthority trusted) throws Exception {
    URI uri = URI.create("https://127.0.0.1:" + node.adminPort().orElseThrow() + "/health");
    HttpsURLConnection https = (HttpsURLConnection) uri.toURL().openConnection(Proxy.NO_PROXY);
    https.setSSLSocketFactory(trusted.sockets());
    try {
      return https.getResponseCode();
    } catch (SSLException e) {
      return 0;
    } finally {
      https.disconnect();
    }
  }
}
