package io.batonkv.server.serve;

import io.batonkv.protocol.access.Rights;
import io.batonkv.server.cluster.NodeContext;
import io.batonkv.server.engine.Store;
import io.batonkv.server.engine.StoreSettings;
import io.batonkv.server.engine.WorkerCounters;
import io.batonkv.server.log.Log;
import io.batonkv.server.persist.BorrowingRunner;
import io.batonkv.server.persist.Journal;
import io.batonkv.server.persist.ThreadRunner;
import io.batonkv.server.resp.RespHost;
import io.batonkv.server.stats.NodeStats;
import io.batonkv.server.time.ExpiryClock;
import io.batonkv.transport.connect.Service;
import io.batonkv.transport.link.AsyncSteps;
import io.batonkv.transport.link.FabricListener;
import io.batonkv.transport.link.Link;
import io.batonkv.transport.link.LoopThread;
import io.batonkv.transport.rdma.RdmaDialer;
import io.batonkv.transport.rpc.BufferBudget;
import io.batonkv.transport.schedule.Scheduler;
import io.batonkv.transport.schedule.Window;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;

/** A node's workers, each with its thread, store and share of the region. */
final class WorkerPool {
  /** Takes a link, on its worker's thread, with what to run at its end. */
  private interface LinkServer {
    void accept(Link link, Rights rights, Runnable onEnd);
  }

  private record Part(
      LoopThread thread,
      Store store,
      Log log,
      WorkerCounters counters,
      Worker worker,
      LinkServer serve) {}

  private final NodeSettings settings;
  private final Rails rails;
  private final Scheduler tcp;
  private final BufferBudget budget;
  private final LinkLimit limit;
  private final NodeStats stats;
  private final List<LoopThread> threads = new ArrayList<>();
  private final List<Part> parts = new ArrayList<>();
  private final AtomicInteger linksPlaced = new AtomicInteger();

  WorkerPool(NodeSettings settings, List<FabricListener> fabrics) {
    this.settings = settings;
    FabricListener rdma =
        fabrics.stream().filter(each -> each.name().equals(RdmaDialer.NAME)).findAny().orElse(null);
    rails =
        new Rails(
            rdma == null ? 0 : rdma.rails(),
            rdma == null ? () -> 0 : rdma::railsUp,
            settings.schedule(),
            settings.stripeBytes());
    tcp = new Scheduler(settings.schedule().withoutCache());
    budget = new BufferBudget(settings.get(Settings.BUFFER_POOL));
    limit = new LinkLimit(settings.get(Settings.MAX_LINKS), rdma != null);
    stats = new NodeStats(settings.get(Settings.SLOW_AFTER).toNanos());
  }

  /**
   * Makes the workers.
   *
   * @param member the node is in a cluster, so it may change nothing before it has a lease
   * @param onFailure hears of any of their threads that dies
   */
  void start(NodeStorage storage, ExpiryClock clock, boolean member, Consumer<Throwable> onFailure)
      throws IOException {
    int count = settings.workers();
    StoreSettings shared =
        new StoreSettings(count, storage.capacity(), settings.lease().toNanos(), clock, stats);
    List<Worker> workers = new ArrayList<>();
    for (int i = 0; i < count; i++) {
      String suffix = "-" + i;
      LoopThread thread = new LoopThread("baton-worker" + suffix, settings.get(Settings.SPIN));
      threads.add(thread);
      thread.execute(() -> thread.loop().buffers().share(budget.spareBuffers()));
      AsyncSteps.whenDone(thread.ended(), none -> {}, onFailure);
      WorkerCounters counters = new WorkerCounters();
      Journal journal =
          storage.nextJournal(
              new Journal.Owner(
                  thread.loop(),
                  thread::wake,
                  job ->
                      job.equals(Journal.SYNCER)
                          ? new BorrowingRunner(
                              "baton-" + job + suffix, thread, counters::requests, onFailure)
                          : new ThreadRunner("baton-" + job + suffix, onFailure)));
      Log log = journal == null ? Log.NONE : journal.log();
      Store store = new Store(thread.loop(), i, storage.contents().get(i), log, shared, counters);
      if (member) {
        store.servingState().setLease(() -> 0);
      }
      WorkerLimits limits =
          new WorkerLimits(budget, thread, settings.idleTimeout().toNanos(), settings.batching());
      Worker worker =
          new Worker(thread.loop(), thread::endSleep, store, counters, workers, count, limits);
      workers.add(worker);
      List<Window> onRails =
          rails.all().stream()
              .map(rail -> rail.scheduler().addWorker(thread.loop(), thread))
              .toList();
      Window onTcp = tcp.addWorker(thread.loop(), thread);
      // Only a NIC has a cache to take turns at, so shm links go with tcp's.
      LinkServer serve =
          (link, rights, onEnd) -> {
            if (link.transfers() != null) {
              worker.serve(link, rights, onRails.get(link.rail()), rails.open(link.rail()), onEnd);
            } else {
              worker.serve(link, rights, onTcp, null, onEnd);
            }
          };
      parts.add(new Part(thread, store, log, counters, worker, serve));
      if (journal != null) {
        journal.start(store);
        thread.execute(() -> thread.add(journal));
      }
    }
    // A worker may call on the others in its first pass, for the transactions that it has
    // recovered.
    for (int i = 0; i < count; i++) {
      LoopThread thread = threads.get(i);
      Worker worker = workers.get(i);
      thread.execute(() -> thread.add(worker));
    }
  }

  /** Deals links out in turn. */
  Service.Owner nextOwner(LinkLimit.Place place, Rights rights) {
    Part part = parts.get(Math.floorMod(linksPlaced.getAndIncrement(), parts.size()));
    return new Service.Owner(
        part.thread(),
        link -> {
          if (place.occupy()) {
            part.serve().accept(link, rights, place::leave);
          } else {
            link.close();
          }
        });
  }

  BufferBudget budget() {
    return budget;
  }

  NodeStats stats() {
    return stats;
  }

  LinkLimit limit() {
    return limit;
  }

  List<LinkClosures> closures() {
    return parts.stream().map(part -> part.worker().closures()).toList();
  }

  List<NodeContext.WorkerHandle> handles() {
    return parts.stream()
        .map(each -> new NodeContext.WorkerHandle(each.thread(), each.store(), each.log()))
        .toList();
  }

  List<RespHost> respHosts() {
    return parts.stream()
        .map(
            part ->
                new RespHost(
                    part.thread(),
                    part.thread().loop(),
                    part.worker()::tryShortcut,
                    part.worker()::prefetchOwn,
                    link -> part.serve().accept(link, Rights.ALL, () -> {})))
        .toList();
  }

  Rails rails() {
    return rails;
  }

  /** The time by the workers' clock, which any thread may read. */
  long nowNs() {
    return threads.get(0).loop().nowNs();
  }

  Scheduler tcp() {
    return tcp;
  }

  long count(WorkerCounters.Event event) {
    return parts.stream().mapToLong(part -> part.counters().get(event)).sum();
  }

  void stop() {
    threads.forEach(LoopThread::close);
  }

  /** After {@link #stop}: all the stores, or none if any may have been left in mid-change. */
  List<Store> intactStores() {
    boolean intact =
        parts.size() == settings.workers()
            && threads.stream().noneMatch(thread -> thread.ended().isCompletedExceptionally());
    return intact ? parts.stream().map(Part::store).toList() : List.of();
  }
}
