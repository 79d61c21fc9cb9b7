package io.batonkv.server.serve;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.client.BatonClient;
import io.batonkv.server.engine.WorkerCounters;
import io.batonkv.transport.link.Rig;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(120)
class MonitoredNodeTest {
  private static final InetAddress LOOPBACK = InetAddress.getLoopbackAddress();

  private static NodeSettings.Builder small() {
    return NodeSettings.builder()
        .port(0)
        .set(Settings.ADMIN_PORT, 0)
        .fabrics(List.of("tcp"))
        .workers(1)
        .maxData(Settings.MIN_SIZE)
        .lease(Duration.ofMillis(250));
  }

  @Test
  void itServesWhatTheDashboardAndTheManualQuery() throws IOException {
    try (Node node = Node.start(small().build());
        BatonClient client = BatonClient.connect("127.0.0.1:" + node.port())) {
      client.put("k".getBytes(UTF_8), "v".getBytes(UTF_8));
      Scraper scraper = new Scraper(node.adminPort().orElseThrow());
      assertEquals("200 ready", scraper.get("/ready"));
      assertEquals(1, scraper.samples().get("baton_requests_total{op=\"put\"}"));
      assertEquals(256, scraper.samples().get("baton_shards_led"));
      // Only a node with rdma has rails, and MonitoredRdmaTest asks one. Only a member has backups.
      assertEquals(
          List.of(
              "baton_rails_links_open",
              "baton_rails_up",
              "baton_replication_behind",
              "baton_replication_lag_seconds_bucket"),
          scraper.lacks(
              Files.readString(Path.of("../docs/grafana.json"))
                  + Files.readString(Path.of("../docs/operations.md"))));
      for (WorkerCounters.Event event : WorkerCounters.Event.values()) {
        String name = event.name().toLowerCase(Locale.ROOT).replace('_', '.');
        assertTrue(node.metrics().getNames().contains(name), name);
      }
    }
  }

  @Test
  void aMemberIsReadyOnlyWhileItHasALease() throws Exception {
    try (Node voter = Node.start(small().build());
        Node member = Node.start(small().build().joining(List.of(voter.address())))) {
      Scraper scraper = new Scraper(member.adminPort().orElseThrow());
      Rig.eventually(
          "an even share",
          () -> {
            Map<String, Double> now = scraper.samples();
            return now.get("baton_shards_led") == 128
                && now.get("baton_shards_backed_up") == 128
                && now.get("baton_cluster_shards_under_replicated") == 0
                && now.get("baton_ready") == 1;
          });
      String backup = "{backup=\"127.0.0.1:" + voter.port() + "\"";
      assertTrue(scraper.samples().containsKey("baton_replication_behind" + backup + "}"));
      assertTrue(
          scraper.samples().get("baton_replication_lag_seconds_bucket" + backup + ",le=\"+Inf\"}")
              > 0);

      voter.closeWithoutHandover();
      Rig.eventually("the lease ends", () -> scraper.get("/ready").startsWith("503 no lease"));
      assertEquals("200 healthy", scraper.get("/health"));
      assertEquals(0, scraper.samples().get("baton_lease_held"));
      Rig.eventually(
          "the loss is counted", () -> scraper.samples().get("baton_lease_lost_total") > 0);
    }
  }

  @Test
  void aTakenPortFailsTheStart() throws IOException {
    try (ServerSocket taken = new ServerSocket(0, 1, LOOPBACK)) {
      NodeSettings clashing = small().set(Settings.ADMIN_PORT, taken.getLocalPort()).build();
      String message = assertThrows(IOException.class, () -> Node.start(clashing)).getMessage();
      assertTrue(message.contains(taken.getLocalPort() + " for --admin-port"), message);
    }
  }
}
