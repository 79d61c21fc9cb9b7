package io.batonkv.server.serve;

import com.sun.net.httpserver.HttpExchange;
import io.prometheus.metrics.exporter.httpserver.HttpExchangeAdapter;
import java.util.Collections;
import java.util.Enumeration;

/**
 * A scrape that is answered in a text format whatever it prefers. Prometheus's library would choose
 * protobuf and then fail, since Baton leaves that jar out. Every Prometheus takes text too.
 */
final class TextScrape extends HttpExchangeAdapter {
  TextScrape(HttpExchange exchange) {
    super(exchange);
  }

  @Override
  public HttpRequest getRequest() {
    return new HttpRequest() {
      @Override
      public Enumeration<String> getHeaders(String name) {
        return Collections.enumeration(
            Collections.list(super.getHeaders(name)).stream()
                .map(value -> value.replaceAll("application/vnd\\.google\\.protobuf[^,]*,?", ""))
                .toList());
      }
    };
  }
}
