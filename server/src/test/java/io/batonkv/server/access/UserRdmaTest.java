package io.batonkv.server.access;

import static io.batonkv.server.access.SecureNodes.SECRET;
import static io.batonkv.server.access.SecureNodes.bytes;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.client.AuthenticationException;
import io.batonkv.client.BatonClient;
import io.batonkv.client.PermissionException;
import io.batonkv.client.UnavailableException;
import io.batonkv.protocol.access.Role;
import io.batonkv.protocol.access.UserChange;
import io.batonkv.server.serve.Node;
import io.batonkv.server.serve.NodeSettings;
import io.batonkv.server.serve.Settings;
import io.batonkv.transport.link.Rig;
import io.batonkv.transport.rdma.KernelCounters;
import io.batonkv.transport.rdma.RdmaProbe;
import io.batonkv.transport.tls.TlsMode;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Who gets a queue pair and a remote key, and for how long. */
@Tag("rdma")
class UserRdmaTest {
  private static final byte[] KEY = bytes("own/key");

  @TempDir Path directory;

  @Test
  void aPrefixGetsNoQueuePairAndARemovedReaderLosesItsOwn() throws Exception {
    try (SecureNodes cluster = new SecureNodes(directory)) {
      Node node = cluster.start(settings(cluster));
      BatonClient limited = cluster.connect(cluster.addUser("limited", Role.WRITE, "own/"));
      limited.put(KEY, KEY);
      assertEquals("tcp", limited.fabric());
      assertRefused(
          cluster.client(cluster.addUser("narrow", Role.READ, "own/")),
          "a user with a prefix gets no remote key");
      assertEquals(0, SecureNodes.metric(node, "rails.0.links.open"));

      BatonClient reader = cluster.connect(cluster.addUser("reader", Role.READ));
      assertEquals("rdma", reader.fabric());
      assertArrayEquals(KEY, reader.get(KEY));
      assertThrows(PermissionException.class, () -> reader.put(KEY, new byte[300_000]));
      long queuePairs = KernelCounters.queuePairs();

      cluster.admin(SECRET).change(UserChange.remove("reader"));
      Rig.eventually(
          "both ends are destroyed", () -> KernelCounters.queuePairs() <= queuePairs - 2);
      assertThrows(AuthenticationException.class, () -> reader.get(KEY));
    }
  }

  @Test
  void beyondLoopbackARemoteKeyIsGivenOnlyInsideTls() throws Exception {
    try (SecureNodes cluster = new SecureNodes(directory)) {
      cluster.start(settings(cluster).set(Settings.BIND, rail()));
      assertRefused(
          cluster.client(SECRET).tls("off"), "remote keys leave the host only inside TLS");

      BatonClient client = cluster.connect(SECRET);
      client.put(KEY, KEY);
      assertEquals("rdma", client.fabric());
      assertArrayEquals(KEY, client.get(KEY));
    }
  }

  private static NodeSettings.Builder settings(SecureNodes cluster) throws IOException {
    return cluster
        .settings()
        .workers(1)
        .maxData(4 << 20)
        .set(Settings.TLS, TlsMode.OFF)
        .fabrics(List.of("rdma", "tcp"))
        .set(Settings.RDMA_ADDRESSES, List.of(rail()));
  }

  private static InetAddress rail() throws IOException {
    return RdmaProbe.addresses(List.of()).keySet().iterator().next();
  }

  private static void assertRefused(BatonClient.Builder client, String why) {
    String refusal =
        assertThrows(UnavailableException.class, () -> client.fabric("rdma").connect())
            .getMessage();
    assertTrue(refusal.contains("does not offer rdma: " + why), refusal);
  }
}
