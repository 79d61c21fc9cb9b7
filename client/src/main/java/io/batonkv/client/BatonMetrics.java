package io.batonkv.client;

import com.codahale.metrics.Gauge;
import com.codahale.metrics.MetricRegistry;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * Reports a client into an application's Dropwizard registry. No other class of the client refers
 * to Dropwizard, so an application that does not use this one does not need that library.
 */
public final class BatonMetrics {
  private final ClientDriver driver;
  private final CallCounts counts;

  private BatonMetrics(ClientDriver driver) {
    this.driver = driver;
    counts = driver.startCounting();
  }

  /**
   * Adds these gauges under {@code prefix}, until the client is closed. Counts run from the
   * client's first registration.
   *
   * <ul>
   *   <li>{@code calls}: those that have ended. Each key of a multi-key call, and each page of a
   *       scan or range, is one.
   *   <li>{@code failures}: those of them that failed. A call with a bad argument is in neither
   *       count.
   *   <li>{@code gets}, {@code gets.one.sided} and {@code gets.one.sided.share}: GETs that were
   *       answered, those that needed no RPC, and their share from 0 to 1.
   *   <li>{@code links.open}: one for each node to which the client is connected.
   * </ul>
   *
   * @throws InvalidRequestException if one of the names is taken; clients that share a registry
   *     each need their own prefix
   */
  public static void register(BatonClient client, MetricRegistry registry, String prefix) {
    List<String> added = new ArrayList<>();
    Runnable remove = () -> added.forEach(registry::remove);
    for (Map.Entry<String, Gauge<Number>> gauge :
        new BatonMetrics(client.driver()).gauges().entrySet()) {
      String name = MetricRegistry.name(prefix, gauge.getKey());
      try {
        registry.register(name, gauge.getValue());
      } catch (IllegalArgumentException taken) {
        remove.run();
        throw new InvalidRequestException(
            "the registry already has a metric " + name + "; give each client its own prefix");
      }
      added.add(name);
    }
    client.driver().whenClosed(remove);
  }

  private Map<String, Gauge<Number>> gauges() {
    return Map.of(
        "calls", () -> counts.sessionCalls.sum() + counts.mappedGets.sum(),
        "failures", counts.failures::sum,
        "gets", () -> gets().all(),
        "gets.one.sided", () -> gets().oneSided(),
        "gets.one.sided.share", () -> gets().share(),
        "links.open", () -> driver.ask(session -> session.routes().size()));
  }

  private Gets gets() {
    long mapped = counts.mappedGets.sum();
    return driver.ask(
        session ->
            new Gets(
                mapped + session.counters().gets() - counts.earlierGets,
                mapped + session.counters().oneSidedGets() - counts.earlierOneSidedGets));
  }

  private record Gets(long all, long oneSided) {
    double share() {
      return all == 0 ? 0 : (double) oneSided / all;
    }
  }
}
