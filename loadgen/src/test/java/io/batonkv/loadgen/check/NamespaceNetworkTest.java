package io.batonkv.loadgen.check;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.batonkv.server.cli.ChildProcess;
import java.io.IOException;
import java.net.DatagramPacket;
import java.net.DatagramSocket;
import java.net.InetSocketAddress;
import java.net.SocketTimeoutException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(120)
class NamespaceNetworkTest {
  @Test
  void outsideASandboxHostsAreOnLoopbackAndNothingIsCut() throws Exception {
    try (NamespaceNetwork network = new NamespaceNetwork()) {
      List<NetworkHost> hosts = List.of(network.addHost("a"));
      assertEquals("127.0.0.1", hosts.get(0).address());
      assertFalse(network.canCut());
      assertThrows(IllegalStateException.class, () -> network.cut(hosts, hosts, true));
    }
  }

  @Test
  void cutsDropJustWhatTheyNameUntilEachIsMended(@TempDir Path directory) throws Exception {
    Sandboxes.require();
    try (ChildProcess cuts = new ChildProcess(Cuts.class, directory, Map.of())) {
      cuts.assertExits(0);
    }
  }

  /** Goes into a sandbox, and asserts there. */
  static final class Cuts {
    private Cuts() {}

    public static void main(String[] args) throws Exception {
      if (!Sandbox.isInside()) {
        System.exit(Sandbox.find().run(Cuts.class, List.of()));
      }
      try (NamespaceNetwork network = new NamespaceNetwork()) {
        NetworkHost a = network.addHost("a");
        NetworkHost b = network.addHost("b");
        NetworkHost c = network.addHost("c");
        NamespaceNetwork.Cut oneWay = network.cut(List.of(a), List.of(b), false);
        expect(false, a, b);
        expect(true, b, a);
        expect(true, a, c);

        NamespaceNetwork.Cut bothWays = network.cut(List.of(a), List.of(b), true);
        oneWay.heal();
        expect(false, a, b);
        expect(false, b, a);
        expect(true, network.addUncutHost("d"), a);

        bothWays.heal();
        expect(true, a, b);
        expect(true, b, a);
      }
    }

    private static void expect(boolean arrives, NetworkHost from, NetworkHost to) throws Exception {
      try (DatagramSocket sender = from.call(DatagramSocket::new);
          DatagramSocket receiver = to.call(DatagramSocket::new)) {
        InetSocketAddress address = new InetSocketAddress(to.address(), receiver.getLocalPort());
        sender.send(new DatagramPacket(new byte[1], 1, address));
        receiver.setSoTimeout(arrives ? 30_000 : 200);
        assertEquals(arrives, receives(receiver), from + " to " + to);
      }
    }

    private static boolean receives(DatagramSocket socket) throws IOException {
      try {
        socket.receive(new DatagramPacket(new byte[1], 1));
        return true;
      } catch (SocketTimeoutException e) {
        return false;
      }
    }
  }
}
