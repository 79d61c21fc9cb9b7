package io.batonkv.server.serve;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import com.codahale.metrics.MetricRegistry;
import io.batonkv.client.BatonClient;
import io.batonkv.client.BatonMetrics;
import io.batonkv.client.InvalidRequestException;
import java.io.IOException;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletionException;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** A client's gauges in an application's registry, against a real node. */
@Timeout(60)
class ClientMetricsTest {
  private static final byte[] KEY = {'k'};
  private final MetricRegistry registry = new MetricRegistry();

  @Test
  void twoClientsCountTheirOwnCallsUntilTheyClose() throws IOException {
    NodeSettings settings = NodeSettings.builder().port(0).fabrics(List.of("shm", "tcp")).build();
    try (Node node = Node.start(settings);
        BatonClient tcp = connect(node, "tcp")) {
      tcp.put(KEY, KEY);
      tcp.get(KEY);
      BatonMetrics.register(tcp, registry, "tcp");
      try (BatonClient shm = connect(node, "shm")) {
        assertThrows(
            InvalidRequestException.class, () -> BatonMetrics.register(shm, registry, "tcp"));
        registry.counter("taken.gets");
        assertThrows(
            InvalidRequestException.class, () -> BatonMetrics.register(shm, registry, "taken"));
        assertEquals(7, registry.getNames().size());
        BatonMetrics.register(shm, registry, "shm");

        tcp.multiGet(List.of(KEY, KEY));
        assertThrows(InvalidRequestException.class, () -> tcp.increment(KEY, 1));
        assertThrows(CompletionException.class, () -> tcp.async().increment(KEY, 1).join());
        long gets = 0;
        for (; value("shm.gets.one.sided") < 100; gets++) {
          shm.get(KEY);
        }

        assertEquals(List.of(4.0, 2.0, 2.0, 0.0, 1.0), values("tcp"));
        assertEquals(List.of((double) gets, 0.0, (double) gets, 100.0 / gets, 1.0), values("shm"));
      }
      assertEquals(7, registry.getNames().size());
    }
    assertEquals(Set.of("taken.gets"), registry.getNames());
  }

  private List<Double> values(String prefix) {
    return Stream.of("calls", "failures", "gets", "gets.one.sided.share", "links.open")
        .map(name -> value(prefix + "." + name))
        .toList();
  }

  private double value(String name) {
    return ((Number) registry.getGauges().get(name).getValue()).doubleValue();
  }

  private static BatonClient connect(Node node, String fabric) {
    return BatonClient.builder().nodes("127.0.0.1:" + node.port()).fabric(fabric).connect();
  }
}
