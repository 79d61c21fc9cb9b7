package io.batonkv.server.serve;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.codahale.metrics.MetricRegistry;
import io.batonkv.server.cluster.Readiness;
import io.batonkv.transport.link.Rig;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(60)
class AdminPortTest {
  private static final InetAddress LOOPBACK = InetAddress.getLoopbackAddress();

  private final CompletableFuture<Throwable> failure = new CompletableFuture<>();
  private final Readiness readiness = new Readiness(failure);
  private final MetricRegistry registry = new MetricRegistry();
  private AdminPort admin;
  private Scraper scraper;

  @BeforeEach
  void open() throws IOException {
    admin = new AdminPort(new InetSocketAddress(LOOPBACK, 0), null, registry, readiness);
    scraper = new Scraper(admin.port());
  }

  @AfterEach
  void close() {
    admin.close();
  }

  @Test
  void aDeadThreadMakesItNeitherHealthyNorReady() throws IOException {
    readiness.serveUnless(Optional::empty);
    assertEquals("200 healthy", scraper.get("/health"));
    assertEquals("200 ready", scraper.get("/ready"));
    failure.complete(new IOException("the disk is gone"));
    assertEquals("503 failed: java.io.IOException: the disk is gone", scraper.get("/health"));
    assertEquals(scraper.get("/health"), scraper.get("/ready"));
  }

  @Test
  void aScraperThatPrefersProtobufGetsText() throws IOException {
    new Gauges(registry).level("entries.count", "Entries", () -> 7);
    String protobuf =
        "application/vnd.google.protobuf;proto=io.prometheus.client.MetricFamily;encoding=delimited";
    String alone = scraper.ask("GET", "/metrics", protobuf);
    assertTrue(alone.startsWith("200 ") && alone.contains("\nbaton_entries 7.0\n"), alone);
    String first =
        scraper.ask("GET", "/metrics", protobuf + ";q=0.6,application/openmetrics-text;q=0.5");
    assertTrue(first.contains("\nbaton_entries 7.0\n") && first.endsWith("# EOF"), first);
  }

  @Test
  void prometheusGetsCountersLabelsAndSecondsWhileJmxKeepsItsNames() throws IOException {
    Gauges gauges = new Gauges(registry);
    gauges.labelled("rails", "rail", "0").count("waited.micros", "Waits", () -> 1_500_000);
    gauges.labelled("rails", "rail", "1").count("waited.micros", "Waits", () -> 0);
    gauges.level("entries.count", "Entries", () -> 7);
    String expected =
        """
        200 # HELP baton_entries Entries
        # TYPE baton_entries gauge
        baton_entries 7.0
        # HELP baton_rails_waited_seconds_total Waits
        # TYPE baton_rails_waited_seconds_total counter
        baton_rails_waited_seconds_total{rail="0"} 1.5
        baton_rails_waited_seconds_total{rail="1"} 0.0
        """;
    assertEquals(expected, scraper.get("/metrics").substring(0, expected.length()));
    assertEquals(1_500_000L, registry.getGauges().get("rails.0.waited.micros").getValue());
    assertEquals(7L, registry.getGauges().get("entries.count").getValue());
  }

  @Test
  void otherPathsAndMethodsAreRefused() throws IOException {
    assertEquals("404 there are /metrics, /health and /ready", scraper.get("/healthy"));
    assertEquals("405 use GET", scraper.ask("DELETE", "/health"));
    assertEquals("200 ", scraper.ask("HEAD", "/health"));
  }

  @Test
  void slowAndGarbledClientsKeepNobodyOut() throws IOException {
    List<Socket> clients = new ArrayList<>();
    try {
      for (int i = 0; i < 3 * HttpThreads.MAX_REQUESTS; i++) {
        clients.add(new Socket(LOOPBACK, admin.port()));
        clients
            .get(i)
            .getOutputStream()
            .write(i % 3 == 0 ? Rig.randomBytes(2000, i) : "GET /hea".getBytes(UTF_8));
      }
      assertEquals("200 healthy", scraper.get("/health"));
    } finally {
      for (Socket client : clients) {
        client.close();
      }
    }
  }
}
