package io.batonkv.server;

import com.codahale.metrics.Gauge;
import com.codahale.metrics.MetricRegistry;
import io.batonkv.server.journal.Journal;
import io.batonkv.server.rail.Rails;
import io.batonkv.server.store.Tally;
import io.batonkv.server.worker.Closures;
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
    registry.registerGauge("links.max", team.limit()::maxLinks);
    registry.registerGauge("links.refused", team.limit()::refused);
    registry.registerGauge("links.closed.idle", sum(team.closures(), Closures::idle));
    registry.registerGauge("links.closed.stalled", sum(team.closures(), Closures::stalled));
    registry.registerGauge("pool.max.bytes", team.budget()::sizeBytes);
    registry.registerGauge("pool.used.bytes", team.budget()::usedBytes);
    registry.registerGauge("pool.peak.bytes", team.budget()::peakBytes);
    registry.registerGauge("pool.links.waiting", team.budget()::linksWaiting);
    registry.registerGauge("entries.count", sum(storage.contents(), each -> each.table().size()));
    registry.registerGauge("data.used.bytes", storage.capacity()::usedBytes);
    registry.registerGauge("data.max.bytes", storage.capacity()::maxBytes);
    register(registry, storage.journals());
    List<Rails.Rail> rails = team.rails().all();
    registerTurns(registry, "schedule.rdma.", rails.stream().map(Rails.Rail::scheduler).toList());
    registerTurns(registry, "schedule.tcp.", List.of(team.tcp()));
    for (Rails.Rail rail : rails) {
      String prefix = "rails." + rail.number() + ".";
      registry.registerGauge(prefix + "up", () -> rail.isUp() ? 1L : 0L);
      registry.registerGauge(prefix + "links.open", rail::links);
      registry.registerGauge(prefix + "links.moved", rail::moves);
      registry.registerGauge(prefix + "demand", () -> rail.demand(team.nowNs()));
      registerTurns(registry, prefix, List.of(rail.scheduler()));
    }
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

  private static void registerTurns(MetricRegistry registry, String prefix, List<Scheduler> all) {
    registry.registerGauge(prefix + "window", sum(all, Scheduler::window));
    registry.registerGauge(prefix + "turns", sum(all, Scheduler::turns));
    registry.registerGauge(prefix + "waited.micros", sum(all, Scheduler::waitedMicros));
    registry.registerGauge(prefix + "links.waiting", sum(all, Scheduler::linksWaiting));
    registry.registerGauge(prefix + "links.touched", sum(all, Scheduler::linksTouched));
  }

  private static <T> Gauge<Long> sum(List<T> parts, ToLongFunction<T> count) {
    return () -> parts.stream().mapToLong(count).sum();
  }
}
