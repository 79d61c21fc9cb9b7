package io.batonkv.server;

import com.codahale.metrics.Gauge;
import com.codahale.metrics.MetricRegistry;
import io.batonkv.server.journal.Journal;
import io.batonkv.server.store.Tally;
import io.batonkv.transport.schedule.Scheduler;
import java.util.List;
import java.util.Locale;
import java.util.function.ToLongFunction;

/** Gauges that sum the workers' own counts when they are read, so serving never touches them. */
final class NodeMetrics {
  private NodeMetrics() {}

  static MetricRegistry of(Team team, Storage storage) {
    MetricRegistry registry = new MetricRegistry();
    for (Tally.Event event : Tally.Event.values()) {
      registry.registerGauge(
          event.name().toLowerCase(Locale.ROOT).replace('_', '.'), () -> team.count(event));
    }
    registry.registerGauge(
        "links.open",
        () -> team.count(Tally.Event.LINKS_OPENED) - team.count(Tally.Event.LINKS_CLOSED));
    registry.registerGauge("entries.count", sum(storage.contents(), each -> each.table().size()));
    registry.registerGauge("data.used.bytes", storage.capacity()::usedBytes);
    registry.registerGauge("data.max.bytes", storage.capacity()::maxBytes);
    register(registry, storage.journals());
    register(registry, "schedule.rdma.", team.rdma());
    register(registry, "schedule.tcp.", team.tcp());
    return registry;
  }

  private static void register(MetricRegistry registry, List<Journal> journals) {
    registry.registerGauge("log.bytes", sum(journals, Journal::logBytes));
    registry.registerGauge("log.syncs", sum(journals, Journal::syncs));
    registry.registerGauge("disk.used.bytes", sum(journals, Journal::filesBytes));
    registry.registerGauge("snapshots.taken", sum(journals, Journal::snapshotsTaken));
    registry.registerGauge(
        "snapshots.running", sum(journals, journal -> journal.isTakingSnapshot() ? 1 : 0));
  }

  private static void register(MetricRegistry registry, String prefix, Scheduler scheduler) {
    registry.registerGauge(prefix + "window", () -> (long) scheduler.window());
    registry.registerGauge(prefix + "turns", scheduler::turns);
    registry.registerGauge(prefix + "waited.micros", scheduler::waitedMicros);
    registry.registerGauge(prefix + "links.waiting", scheduler::linksWaiting);
    registry.registerGauge(prefix + "links.touched", scheduler::linksTouched);
  }

  private static <T> Gauge<Long> sum(List<T> parts, ToLongFunction<T> count) {
    return () -> parts.stream().mapToLong(count).sum();
  }
}
