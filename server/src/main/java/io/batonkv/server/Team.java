package io.batonkv.server;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import com.codahale.metrics.MetricRegistry;
import io.batonkv.client.internal.wire.Hash;
import io.batonkv.server.data.DataDirectory;
import io.batonkv.server.region.Region;
import io.batonkv.server.region.RegionWriter;
import io.batonkv.server.store.Entries;
import io.batonkv.server.store.Store;
import io.batonkv.server.store.StoreSettings;
import io.batonkv.server.store.Tally;
import io.batonkv.server.table.Capacity;
import io.batonkv.server.table.Table;
import io.batonkv.server.worker.Worker;
import io.batonkv.transport.connect.Service;
import io.batonkv.transport.fabric.Steps;
import io.batonkv.transport.loop.LoopThread;
import io.batonkv.transport.schedule.Scheduler;
import io.batonkv.transport.schedule.Window;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A node's workers, each with its thread, table and share of the region. */
final class Team {
  /**
   * What one worker is made of. Its entries may be used only before it serves and after it stops.
   */
  private record Member(
      LoopThread thread, Table table, Entries entries, Tally tally, Service.Owner owner) {}

  private final NodeSettings settings;
  private final Capacity capacity;
  private final Scheduler rdma;
  private final Scheduler tcp;
  private final List<Member> members = new ArrayList<>();
  private final AtomicInteger linksPlaced = new AtomicInteger();

  Team(NodeSettings settings) {
    this.settings = settings;
    capacity = new Capacity(settings.maxData());
    rdma = new Scheduler(settings.schedule());
    tcp = new Scheduler(settings.schedule().withoutCache());
  }

  /** Makes the workers. {@code onFailure} hears of any whose thread dies. */
  void start(Path scratch, @Nullable Region region, long epoch, Consumer<Throwable> onFailure)
      throws IOException {
    int count = settings.workers();
    StoreSettings shared =
        new StoreSettings(count, settings.maxData(), settings.lease().toNanos(), epoch);
    List<Worker> workers = new ArrayList<>();
    for (int i = 0; i < count; i++) {
      Tally tally = new Tally();
      RegionWriter writer =
          region == null
              ? null
              : new RegionWriter(region, i, count, () -> tally.add(Tally.Event.REGION_EVICTIONS));
      Table table = Table.create(scratch, i, count, capacity);
      Entries entries = new Entries(table, writer, System::currentTimeMillis, tally);
      LoopThread thread = new LoopThread("baton-worker-" + i);
      Worker worker =
          new Worker(
              thread.loop(),
              thread::wake,
              new Store(entries, i, shared, tally),
              tally,
              workers,
              count);
      workers.add(worker);
      Window onRdma = rdma.addWorker(thread.loop(), thread);
      Window onTcp = tcp.addWorker(thread.loop(), thread);
      Service.Owner owner =
          new Service.Owner(
              thread, link -> worker.serve(link, link.oneSided() != null ? onRdma : onTcp));
      members.add(new Member(thread, table, entries, tally, owner));
      thread.execute(() -> thread.add(worker));
      Steps.whenDone(thread.ended(), none -> {}, onFailure);
    }
  }

  /** Deals links out in turn. */
  Service.Owner nextOwner() {
    return members.get(Math.floorMod(linksPlaced.getAndIncrement(), members.size())).owner();
  }

  void load(DataDirectory directory) throws IOException {
    long highestVersion = directory.load(this::restore);
    members.forEach(member -> member.entries().issueVersionsAbove(highestVersion));
  }

  void save(DataDirectory directory) throws IOException {
    directory.save(
        members.stream().mapToLong(member -> member.entries().lastVersion()).max().orElse(0),
        sink -> {
          for (Member member : members) {
            member.entries().save(sink);
          }
        });
  }

  /** Gauges that sum the workers' own counts when they are read, so serving never touches them. */
  MetricRegistry metrics() {
    MetricRegistry registry = new MetricRegistry();
    for (Tally.Event event : Tally.Event.values()) {
      registry.registerGauge(
          event.name().toLowerCase(Locale.ROOT).replace('_', '.'), () -> sum(event));
    }
    registry.registerGauge(
        "links.open", () -> sum(Tally.Event.LINKS_OPENED) - sum(Tally.Event.LINKS_CLOSED));
    registry.registerGauge(
        "entries.count", () -> members.stream().mapToLong(member -> member.table().size()).sum());
    registry.registerGauge("data.used.bytes", capacity::usedBytes);
    registry.registerGauge("data.max.bytes", capacity::maxBytes);
    register(registry, "schedule.rdma.", rdma);
    register(registry, "schedule.tcp.", tcp);
    return registry;
  }

  private static void register(MetricRegistry registry, String prefix, Scheduler scheduler) {
    registry.registerGauge(prefix + "window", () -> (long) scheduler.window());
    registry.registerGauge(prefix + "turns", scheduler::turns);
    registry.registerGauge(prefix + "waited.micros", scheduler::waitedMicros);
    registry.registerGauge(prefix + "links.waiting", scheduler::linksWaiting);
    registry.registerGauge(prefix + "links.touched", scheduler::linksTouched);
  }

  void stop() {
    members.forEach(member -> member.thread().close());
  }

  void closeTables() {
    members.forEach(member -> member.table().close());
  }

  private long sum(Tally.Event event) {
    return members.stream().mapToLong(member -> member.tally().get(event)).sum();
  }

  private void restore(ByteBuffer key, ByteBuffer value, long version, long expiresAtMs)
      throws IOException {
    long keyHash = Hash.ofKey(key.duplicate().order(LITTLE_ENDIAN), 0, key.limit());
    Entries owner = members.get(Worker.ownerOf(keyHash, members.size())).entries();
    if (!owner.restore(key, value, version, expiresAtMs)) {
      throw new IOException(
          "the saved data does not fit in " + settings.maxData() + " bytes; raise --max-data");
    }
  }
}
