package io.batonkv.server.serve;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("rdma")
class MonitoredRdmaTest {
  @Test
  void aNodeWithRailsServesAllThatTheDashboardQueries() throws IOException {
    NodeSettings settings =
        NodeSettings.builder()
            .port(0)
            .set(Settings.ADMIN_PORT, 0)
            .fabrics(List.of("rdma"))
            .workers(1)
            .maxData(Settings.MIN_SIZE)
            .regionSize(Settings.MIN_SIZE)
            .build();
    try (Node node = Node.start(settings)) {
      Scraper scraper = new Scraper(node.adminPort().orElseThrow());
      assertEquals(1, scraper.samples().get("baton_rails_up{rail=\"0\"}"));
      // Only a member has backups, and MonitoredNodeTest asks one.
      assertEquals(
          List.of("baton_replication_behind", "baton_replication_lag_seconds_bucket"),
          scraper.lacks(Files.readString(Path.of("docs/grafana.json"))));
    }
  }
}
