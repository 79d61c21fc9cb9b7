package io.batonkv.server.lean;

import static io.batonkv.server.access.SecureNodes.SECRET;
import static io.batonkv.server.access.SecureNodes.bytes;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import io.batonkv.client.BatonClient;
import io.batonkv.server.cli.Baton;
import io.batonkv.server.cli.ChildProcess;
import io.batonkv.server.resp.RespTestClient;
import io.batonkv.transport.link.Rig;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

@Timeout(300)
@EnabledOnOs(OS.LINUX)
class SilentConnectionsTest {
  /** Each port then keeps a quarter as many strangers. */
  private static final int DESCRIPTORS = 512;

  /** If the node kept them all, either port's would take every descriptor. */
  private static final int SILENT = DESCRIPTORS + 50;

  @TempDir Path directory;

  @Test
  void moreThanANodeCanKeepTakeNeitherItsDescriptorsNorItsLinks() throws Exception {
    Files.writeString(directory.resolve("secret"), SECRET);
    String arguments =
        "server --bind 127.0.0.1 --port 0 --resp-port 0 --fabrics tcp --in-memory --max-data 8MiB"
            + " --workers 2 --secret-file secret --max-links 4";
    ProcessBuilder command =
        ChildProcess.jvm(Baton.class, directory, Map.of(), arguments.split(" ", -1));
    command
        .command()
        .addAll(0, List.of("sh", "-c", "ulimit -n " + DESCRIPTORS + " && exec \"$@\"", "sh"));
    try (WatchedNode node = new WatchedNode(command, directory)) {
      assertServedDespite(node, new byte[0], new byte[0]);
      assertServedDespite(node, BareTcpClient.hello(), bytes("HELLO 3\r\n"));
      // Otherwise the clients may only have outwaited the strangers' deadlines.
      assertFalse(node.log().contains("cannot accept"), node.log());
    }
  }

  private static void assertServedDespite(WatchedNode node, byte[] toNode, byte[] toRedisPort)
      throws Exception {
    try (SilentConnections atNode = new SilentConnections(node.port(), SILENT, toNode);
        SilentConnections atRedisPort =
            new SilentConnections(node.respPort(), SILENT, toRedisPort);
        BatonClient client =
            BatonClient.builder()
                .nodes(node.address)
                .secret(bytes(SECRET))
                .tls("always")
                .timeout(Rig.PATIENCE)
                .connect();
        RespTestClient redis =
            new RespTestClient(InetAddress.getLoopbackAddress(), node.respPort())) {
      client.put(bytes("key"), bytes("value"));
      assertArrayEquals(bytes("value"), client.get(bytes("key")));
      redis.call("AUTH", SECRET);
      assertEquals("$value", redis.call("GET", "key"));
      for (SilentConnections silent : List.of(atNode, atRedisPort)) {
        Rig.eventually("the end of the excess", () -> silent.dropped() >= SILENT - DESCRIPTORS / 4);
      }
    }
  }
}
