package io.batonkv.server.serve;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import com.codahale.metrics.Metric;
import com.codahale.metrics.MetricRegistry;
import io.batonkv.server.cluster.ViewRequest;
import io.batonkv.server.config.Json;
import io.batonkv.server.config.Printable;
import io.batonkv.server.config.Spelling;
import io.batonkv.server.stats.ClientUsage;
import io.batonkv.server.stats.NodeStats;
import io.batonkv.server.stats.SlowLog;
import io.batonkv.server.stats.TimeHistogram;
import io.batonkv.transport.link.Threads;
import java.io.IOException;
import java.time.Instant;
import java.util.Comparator;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Answers {@code baton stats}, {@code clients} and {@code slowlog}. Each answer is made on a thread
 * of its own, so it delays no heartbeat, and comes even if a worker has hung.
 */
final class NodeView {
  private static final int MAX_AT_ONCE = 16;

  private final MetricRegistry metrics;
  private final NodeStats stats;
  private final LongSupplier clockNs;
  private final long startedAtNs;
  private final CompletableFuture<Boolean> stopping = new CompletableFuture<>();
  private final Semaphore places = new Semaphore(MAX_AT_ONCE);

  NodeView(MetricRegistry metrics, NodeStats stats, LongSupplier clockNs) {
    this.metrics = metrics;
    this.stats = stats;
    this.clockNs = clockNs;
    startedAtNs = clockNs.getAsLong();
  }

  CompletableFuture<byte[]> answer(ViewRequest request) {
    if (!places.tryAcquire()) {
      return CompletableFuture.failedFuture(
          new IOException("it is answering " + MAX_AT_ONCE + " such commands already"));
    }
    return CompletableFuture.supplyAsync(
            () -> Json.of(fields(request)).getBytes(UTF_8),
            task -> Threads.daemon("baton-view", task).start())
        .whenComplete((answer, failure) -> places.release());
  }

  /** Ends the intervals that are being measured. */
  void stop() {
    stopping.complete(true);
  }

  private Map<String, ?> fields(ViewRequest request) {
    return switch (request.subject()) {
      case STATS -> metrics(request);
      case CLIENTS -> clients(request);
      case SLOW_LOG -> Map.of("slow", slowRequests(request.limit()));
    };
  }

  private Map<String, ?> metrics(ViewRequest request) {
    // By identity: a backup that has gone and come back has new metrics under the old names.
    IdentityHashMap<Metric, Long> counts = new IdentityHashMap<>();
    IdentityHashMap<Metric, TimeHistogram.Reading> times = new IdentityHashMap<>();
    long fromNs = startedAtNs;
    if (!request.interval().isZero()) {
      for (Metric metric : metrics.getMetrics().values()) {
        if (metric instanceof DescribedHistogram histogram) {
          times.put(metric, histogram.source.get());
        } else if (metric instanceof DescribedGauge gauge && gauge.family().cumulative()) {
          counts.put(metric, gauge.getValue());
        }
      }
      fromNs = awaitInterval(request);
    }
    Map<String, Object> values = new TreeMap<>();
    Map<String, Object> histograms = new TreeMap<>();
    metrics
        .getMetrics()
        .forEach(
            (name, metric) -> {
              if (metric instanceof DescribedHistogram histogram) {
                TimeHistogram.Reading before =
                    times.getOrDefault(metric, TimeHistogram.Reading.EMPTY);
                histograms.put(name, describe(histogram.source.get().since(before)));
              } else if (metric instanceof DescribedGauge gauge) {
                values.put(name, gauge.getValue() - counts.getOrDefault(metric, 0L));
              }
            });
    Map<String, Object> fields = new LinkedHashMap<>();
    fields.put("seconds", secondsSince(fromNs));
    fields.put("metrics", values);
    fields.put("histograms", histograms);
    return fields;
  }

  private static Map<String, Object> describe(TimeHistogram.Reading times) {
    Map<String, Object> fields = new LinkedHashMap<>();
    fields.put("count", times.count());
    fields.put("meanMicros", Math.round(times.meanNs() / 100) / 10.0);
    fields.put("p50Micros", NANOSECONDS.toMicros(times.quantileNs(0.5)));
    fields.put("p99Micros", NANOSECONDS.toMicros(times.quantileNs(0.99)));
    fields.put("p999Micros", NANOSECONDS.toMicros(times.quantileNs(0.999)));
    fields.put("maxMicros", NANOSECONDS.toMicros(times.quantileNs(1)));
    return fields;
  }

  private Map<String, ?> clients(ViewRequest request) {
    Map<ClientUsage, ClientUsage.Reading> before = new HashMap<>();
    if (!request.interval().isZero()) {
      stats.clients().forEach(client -> before.put(client, client.read()));
      awaitInterval(request);
    }
    Map<ClientUsage, ClientUsage.Reading> used = new HashMap<>();
    for (ClientUsage client : stats.clients()) {
      used.put(client, client.read().since(before.getOrDefault(client, ClientUsage.Reading.EMPTY)));
    }
    Comparator<ClientUsage.Reading> cheapestFirst =
        Comparator.comparingLong(ClientUsage.Reading::workNs)
            .thenComparingLong(ClientUsage.Reading::requests);
    Map<String, Object> fields = new LinkedHashMap<>();
    fields.put("connected", used.size());
    fields.put(
        "clients",
        used.entrySet().stream()
            .sorted(Map.Entry.comparingByValue(cheapestFirst.reversed()))
            .limit(request.limit())
            .map(each -> describe(each.getKey(), each.getValue()))
            .toList());
    return fields;
  }

  private Map<String, Object> describe(ClientUsage client, ClientUsage.Reading used) {
    Map<String, Object> fields = new LinkedHashMap<>();
    fields.put("client", client.address());
    fields.put("fabric", client.fabric());
    fields.put("connectedSeconds", secondsSince(client.openedAtNs()));
    fields.put("workMicros", NANOSECONDS.toMicros(used.workNs()));
    fields.put("requests", used.requests());
    fields.put("writes", used.writes());
    fields.put("oneSidedGets", used.oneSidedGets());
    fields.put("bytesIn", used.bytesIn());
    fields.put("bytesOut", used.bytesOut());
    return fields;
  }

  private List<?> slowRequests(int limit) {
    long wallLeadMs = System.currentTimeMillis() - NANOSECONDS.toMillis(clockNs.getAsLong());
    return stats.slowLogs().stream()
        .flatMap(log -> log.read().stream())
        .sorted(Comparator.comparingLong(SlowLog.SlowRequest::endNs).reversed())
        .limit(limit)
        .map(slow -> describe(slow, wallLeadMs))
        .toList();
  }

  private static Map<String, @Nullable Object> describe(SlowLog.SlowRequest slow, long wallLeadMs) {
    Map<String, @Nullable Object> fields = new LinkedHashMap<>();
    long endMs = NANOSECONDS.toMillis(slow.endNs()) + wallLeadMs;
    fields.put("at", Instant.ofEpochMilli(endMs).toString());
    fields.put("operation", slow.operation() == null ? "pause" : Spelling.of(slow.operation()));
    fields.put("micros", NANOSECONDS.toMicros(slow.timeNs()));
    fields.put("logMicros", NANOSECONDS.toMicros(slow.logNs()));
    fields.put("copiesMicros", NANOSECONDS.toMicros(slow.copiesNs()));
    fields.put("client", slow.operation() == null ? null : slow.client());
    fields.put("key", slow.keyLength() == 0 ? null : Printable.bytes(slow.key()));
    fields.put("keyBytes", slow.keyLength());
    return fields;
  }

  /** Returns the time at which it began. */
  private long awaitInterval(ViewRequest request) {
    long fromNs = clockNs.getAsLong();
    stopping.copy().completeOnTimeout(false, request.interval().toMillis(), MILLISECONDS).join();
    return fromNs;
  }

  private double secondsSince(long timeNs) {
    return (double) NANOSECONDS.toMillis(clockNs.getAsLong() - timeNs) / 1000;
  }
}
