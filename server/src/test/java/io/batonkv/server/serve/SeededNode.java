package io.batonkv.server.serve;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static org.junit.jupiter.api.Assertions.assertNull;

import io.batonkv.client.internal.Session;
import io.batonkv.client.internal.SessionIdentity;
import io.batonkv.client.internal.SessionSettings;
import io.batonkv.protocol.access.Rights;
import io.batonkv.protocol.map.Greeting;
import io.batonkv.protocol.map.Roster;
import io.batonkv.server.engine.Capacity;
import io.batonkv.server.engine.ServingState;
import io.batonkv.server.engine.Store;
import io.batonkv.server.engine.StoreSettings;
import io.batonkv.server.engine.WorkerCounters;
import io.batonkv.server.engine.WorkerState;
import io.batonkv.server.log.Log;
import io.batonkv.server.resp.RespHost;
import io.batonkv.server.table.Region;
import io.batonkv.server.table.Table;
import io.batonkv.server.table.Tables;
import io.batonkv.transport.connect.Connection;
import io.batonkv.transport.connect.DialException;
import io.batonkv.transport.connect.Route;
import io.batonkv.transport.link.Deferred;
import io.batonkv.transport.link.LoopThread;
import io.batonkv.transport.link.SeededWire;
import io.batonkv.transport.rpc.Batching;
import io.batonkv.transport.rpc.BufferBudget;
import io.batonkv.transport.schedule.ScheduleSettings;
import io.batonkv.transport.schedule.Scheduler;
import io.batonkv.transport.schedule.Sender;
import io.batonkv.transport.schedule.TurnObserver;
import io.batonkv.transport.schedule.Window;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import java.util.function.IntFunction;

/**
 * The node's own workers, tables and region, with real sessions as clients, all on a {@link
 * SeededWire}.
 */
public final class SeededNode implements AutoCloseable {
  static final long START_MS = 1_000_000;
  static final long LEASE_NS = MILLISECONDS.toNanos(500);
  static final Duration TIMEOUT = Duration.ofSeconds(5);

  public final SeededWire wire;
  final Region region;
  final WorkerCounters counters = new WorkerCounters();

  /** The client's and the node's end of each link that was made. */
  final List<SeededWire.End[]> links = new ArrayList<>();

  boolean reachable = true;

  /** Of the links that are made from now on. */
  Rights rights = Rights.ALL;

  /** Asked for each request, which is turned away if the answer is no. */
  BooleanSupplier serves = () -> true;

  private final List<Worker> workers = new ArrayList<>();
  private final List<Window> windows = new ArrayList<>();
  final List<Table> tables = new ArrayList<>();

  public SeededNode(long seed, long regionBytes, int workerCount, ScheduleSettings schedule) {
    this(seed, regionBytes, workerCount, schedule, worker -> Log.NONE);
  }

  SeededNode(
      long seed,
      long regionBytes,
      int workerCount,
      ScheduleSettings schedule,
      IntFunction<Log> logs) {
    this(seed, regionBytes, workerCount, schedule, logs, 0);
  }

  SeededNode(
      long seed,
      long regionBytes,
      int workerCount,
      ScheduleSettings schedule,
      IntFunction<Log> logs,
      long idleTimeoutNs) {
    WorkerLimits limits =
        new WorkerLimits(BufferBudget.unlimited(), Runnable::run, idleTimeoutNs, Batching.DEFAULT);
    wire = new SeededWire(seed);
    region = Tables.region(regionBytes, workerCount, seed);
    wire.expose(region.memory());
    Scheduler scheduler = new Scheduler(schedule);
    Capacity capacity = new Capacity(64 << 20);
    StoreSettings settings = new StoreSettings(workerCount, capacity, LEASE_NS, this::nowMs);
    for (int i = 0; i < workerCount; i++) {
      windows.add(scheduler.addWorker(wire.loop, task -> wire.loop.defer(new Deferred(task))));
      tables.add(new Table(region, i));
      Store store =
          new Store(
              wire.loop, i, new WorkerState(tables.get(i)), logs.apply(i), settings, counters);

      store.servingState().setLease(() -> serves.getAsBoolean() ? ServingState.FOR_EVER : 0);
      workers.add(new Worker(wire.loop, () -> {}, store, counters, workers, workerCount, limits));
    }
  }

  public long nowMs() {
    return START_MS + NANOSECONDS.toMillis(wire.loop.nowNs());
  }

  Session connect() {
    Session session =
        new Session(
            wire.loop,
            this::dial,
            new SessionSettings(
                TIMEOUT, 256, new Sender(1, new SplittableRandom(links.size()), TurnObserver.NONE)),
            new SessionIdentity(new SplittableRandom(links.size()).nextLong(), 0));
    session.connect(failure -> assertNull(failure));
    return session;
  }

  /** Serves a new link, and returns the client's end. */
  SeededWire.End accept() {
    SeededWire.End[] link = wire.connect();
    workers
        .get(links.size() % workers.size())
        .serve(link[1], rights, windows.get(links.size() % workers.size()), null, () -> {});
    links.add(link);
    return link[0];
  }

  public Greeting greeting() {
    return Greeting.alone(region.layout().nonce(), new Roster(1, List.of()));
  }

  /** What its first worker lends the Redis port. */
  public RespHost respHost(LoopThread thread) {
    Worker worker = workers.get(0);
    return new RespHost(
        thread,
        wire.loop,
        worker::tryShortcut,
        worker::prefetchOwn,
        link -> worker.serve(link, Rights.ALL, windows.get(0), null, () -> {}));
  }

  boolean step() {
    int work = workers.stream().mapToInt(Worker::poll).sum();
    return wire.step() || work > 0;
  }

  /**
   * As a real thread's pass: the workers poll, all that is on its way arrives, and then the loop
   * runs.
   */
  void pass() {
    workers.forEach(Worker::poll);
    while (wire.stepOneEnd()) {}
    wire.loop.doWork();
  }

  public void settle() {
    for (int quiet = 0; quiet < 2; ) {
      quiet = step() ? 0 : quiet + 1;
    }
  }

  @Override
  public void close() {
    tables.forEach(Table::close);
  }

  private CompletableFuture<Connection> dial() {
    if (!reachable) {
      return CompletableFuture.failedFuture(
          new DialException(DialException.Reason.UNREACHABLE, "it is down"));
    }
    return CompletableFuture.completedFuture(
        new Connection(accept(), new Route("the node", "memory", "", true), greeting().encode()));
  }
}
