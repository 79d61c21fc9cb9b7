package io.batonkv.server.serve;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertLinesMatch;

import io.batonkv.client.BatonClient;
import io.batonkv.server.cli.Baton;
import io.batonkv.server.cli.ChildProcess;
import io.batonkv.transport.link.Rig;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(120)
class ServerProcessTest {
  @TempDir Path directory;

  private ChildProcess server(String flags) throws IOException {
    return new ChildProcess(
        Baton.class,
        directory,
        Map.of(),
        ("server --fabrics tcp --workers 1 --max-data 1MiB " + flags).split(" ", -1));
  }

  @Test
  void aStartAndAStopLogOnlyBatonsOwnEventsWithTheirTimes() throws Exception {
    try (ChildProcess node = server("--port 0 --admin-port 0")) {
      node.awaitOutput("baton ready");
      assertLinesMatch(
          Stream.of(
                  "the data is kept in /.*/baton-data/0, with --fsync always",
                  "/metrics, /health and /ready are on port \\d+",
                  "stopping")
              .map(event -> "\\d{4}-\\S+ INFO Node - " + event),
          node.terminate().assertExits(0).err().lines());
    }
  }

  @Test
  void aNodeThatIsStartingIsHealthyAndSaysWhyItIsNotReady() throws Exception {
    try (Socket port = reservePort();
        Socket admin = reservePort();
        ChildProcess node =
            server(
                "--lease 10m --port "
                    + port.getLocalPort()
                    + " --admin-port "
                    + admin.getLocalPort())) {
      Scraper scraper = new Scraper(admin.getLocalPort());
      Rig.eventually(
          "it waits",
          () -> {
            try {
              return scraper.get("/ready").equals("503 waiting for earlier leases to end");
            } catch (ConnectException notYet) {
              return false;
            }
          });
      assertEquals("200 healthy", scraper.get("/health"));
      assertEquals(0, scraper.samples().get("baton_ready"));
      assertEquals("", node.out());
    }
  }

  @Test
  void theSameCommandFindsTheSameDataUnlessItSaysInMemory() throws Exception {
    byte[] key = {1};
    List<Long> sums = new ArrayList<>();
    for (String flags : List.of("--port 0", "--port 0 --in-memory", "--port 0")) {
      try (ChildProcess node = server(flags)) {
        node.awaitOutput("baton ready");
        try (BatonClient client = BatonClient.connect(node.out().split(" ", -1)[3])) {
          sums.add(client.increment(key, 1));
        }
      }
    }
    assertEquals(List.of(1L, 1L, 2L), sums);
    server("--in-memory --data-dir data").assertFails(2, "give only one of them");
  }

  @Test
  void aNodeThatWaitsForItsListStopsOnSigterm() throws Exception {
    try (Socket own = reservePort();
        Socket other = reservePort();
        ChildProcess node =
            server(
                "--port %1$d --join localhost:%1$d,localhost:%2$d"
                    .formatted(own.getLocalPort(), other.getLocalPort()))) {
      node.awaitOutput("waiting for every node on the --join list");
      assertEquals("", node.terminate().assertExits(0).out());
    }
  }

  /** The kernel hands the port to nobody else, but lets a node that names it listen there. */
  private static Socket reservePort() throws IOException {
    Socket socket = new Socket();
    socket.setReuseAddress(true);
    socket.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
    return socket;
  }
}
