package io.batonkv.server.serve;

import static java.net.HttpURLConnection.HTTP_BAD_METHOD;
import static java.net.HttpURLConnection.HTTP_NOT_FOUND;
import static java.net.HttpURLConnection.HTTP_OK;
import static java.net.HttpURLConnection.HTTP_UNAVAILABLE;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.codahale.metrics.MetricRegistry;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import com.sun.net.httpserver.HttpsConfigurator;
import com.sun.net.httpserver.HttpsParameters;
import com.sun.net.httpserver.HttpsServer;
import io.batonkv.server.cluster.Readiness;
import io.batonkv.transport.link.Endpoints;
import io.batonkv.transport.tls.Engines;
import io.prometheus.metrics.exporter.common.PrometheusScrapeHandler;
import java.io.Closeable;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import javax.net.ssl.SSLContext;
import org.jspecify.annotations.Nullable;

/** Serves {@code /metrics}, {@code /health} and {@code /ready}. It changes nothing. */
public final class AdminPort implements Closeable {
  /** The JDK takes its server's limits only as properties, and by default has next to none. */
  private static final Map<String, String> LIMITS =
      Map.of(
          "jdk.httpserver.maxConnections", "512",
          "sun.net.httpserver.maxReqHeaderSize", "16384",
          "sun.net.httpserver.maxReqTime", "10",
          "sun.net.httpserver.maxRspTime", "30");

  private static final int BACKLOG = 128;

  private final HttpServer server;
  private final PrometheusScrapeHandler scrape;
  private final Readiness readiness;

  /** With no {@code tls} it serves plain HTTP. */
  public AdminPort(
      InetSocketAddress address,
      @Nullable SSLContext tls,
      MetricRegistry metrics,
      Readiness readiness)
      throws IOException {
    this.readiness = readiness;
    scrape = new PrometheusScrapeHandler(PrometheusExport.of(metrics));
    LIMITS.forEach(System.getProperties()::putIfAbsent);
    server = tls == null ? HttpServer.create() : https(tls);
    server.setExecutor(new HttpThreads());
    server.createContext("/", this::handle);
    try {
      server.bind(address, BACKLOG);
    } catch (IOException e) {
      server.stop(0);
      throw new IOException(
          "cannot listen on %s for --admin-port: %s"
              .formatted(Endpoints.describe(address), e.getMessage()),
          e);
    }
    server.start();
  }

  public int port() {
    return server.getAddress().getPort();
  }

  @Override
  public void close() {
    server.stop(0);
  }

  private static HttpsServer https(SSLContext tls) throws IOException {
    HttpsServer server = HttpsServer.create();
    server.setHttpsConfigurator(
        new HttpsConfigurator(tls) {
          @Override
          public void configure(HttpsParameters connection) {
            connection.setSSLParameters(Engines.parameters());
          }
        });
    return server;
  }

  private void handle(HttpExchange exchange) throws IOException {
    try (exchange) {
      if (!List.of("GET", "HEAD").contains(exchange.getRequestMethod())) {
        exchange.getResponseHeaders().set("Allow", "GET, HEAD");
        reply(exchange, HTTP_BAD_METHOD, "use GET");
        return;
      }
      switch (exchange.getRequestURI().getPath()) {
        case "/metrics" -> scrape.handleRequest(new TextScrape(exchange));
        case "/health" -> judge(exchange, readiness.whyNotHealthy(), "healthy");
        case "/ready" -> judge(exchange, readiness.whyNotReady(), "ready");
        default -> reply(exchange, HTTP_NOT_FOUND, "there are /metrics, /health and /ready");
      }
    }
  }

  private static void judge(HttpExchange exchange, Optional<String> problem, String otherwise)
      throws IOException {
    reply(exchange, problem.isPresent() ? HTTP_UNAVAILABLE : HTTP_OK, problem.orElse(otherwise));
  }

  private static void reply(HttpExchange exchange, int status, String line) throws IOException {
    exchange.getResponseHeaders().set("Content-Type", "text/plain; charset=utf-8");
    if (exchange.getRequestMethod().equals("HEAD")) {
      exchange.sendResponseHeaders(status, -1);
      return;
    }
    byte[] body = (line + "\n").getBytes(UTF_8);
    exchange.sendResponseHeaders(status, body.length);
    exchange.getResponseBody().write(body);
  }
}
