package io.batonkv.server.monitor;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertLinesMatch;

import io.batonkv.server.cli.Baton;
import io.batonkv.server.cli.ChildProcess;
import io.batonkv.transport.fabric.Rig;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.file.Path;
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
                  "there is no --data-dir.*",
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

  /** The kernel hands the port to nobody else, but lets a node that names it listen there. */
  private static Socket reservePort() throws IOException {
    Socket socket = new Socket();
    socket.setReuseAddress(true);
    socket.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
    return socket;
  }
}
