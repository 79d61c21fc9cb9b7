package io.batonkv.server.lean;

import io.batonkv.protocol.access.Rights;
import io.batonkv.protocol.map.Greeting;
import io.batonkv.protocol.map.Roster;
import io.batonkv.server.engine.Capacity;
import io.batonkv.server.engine.Memfds;
import io.batonkv.server.engine.Store;
import io.batonkv.server.engine.StoreSettings;
import io.batonkv.server.engine.WorkerCounters;
import io.batonkv.server.engine.WorkerState;
import io.batonkv.server.log.Log;
import io.batonkv.server.serve.Worker;
import io.batonkv.server.serve.WorkerLimits;
import io.batonkv.server.table.Region;
import io.batonkv.server.table.Table;
import io.batonkv.server.table.Tables;
import io.batonkv.transport.connect.Acceptor;
import io.batonkv.transport.connect.Secret;
import io.batonkv.transport.connect.Service;
import io.batonkv.transport.connect.TcpListener;
import io.batonkv.transport.link.LoopThread;
import io.batonkv.transport.rpc.Batching;
import io.batonkv.transport.rpc.BufferBudget;
import io.batonkv.transport.schedule.ScheduleSettings;
import io.batonkv.transport.schedule.Scheduler;
import io.batonkv.transport.schedule.Window;
import io.batonkv.transport.shm.ShmListener;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Two real workers on tcp and shm, with the least buffer pool, that close no link for stalling. So
 * a slow machine changes nothing, and links that wait for each other hang the test.
 */
final class PatientNode implements AutoCloseable {
  private static final int WORKERS = 2;

  final BufferBudget pool = new BufferBudget(BufferBudget.MIN_BYTES, Duration.ofDays(1));
  private final AtomicInteger links = new AtomicInteger();
  private final List<Service.Owner> owners = new ArrayList<>();
  private final List<Table> tables = new ArrayList<>();
  private final ShmListener shm;
  private final Acceptor acceptor;

  PatientNode() throws IOException {
    Capacity capacity = new Capacity(256 << 20);
    StoreSettings settings = new StoreSettings(WORKERS, capacity, 1, System::currentTimeMillis);
    Scheduler scheduler = new Scheduler(ScheduleSettings.OFF);
    Region region = Tables.region(capacity.maxBytes(), WORKERS, 1);
    List<Worker> workers = new ArrayList<>();
    for (int i = 0; i < WORKERS; i++) {
      LoopThread thread = new LoopThread("test-worker-" + i);
      WorkerCounters counters = new WorkerCounters();
      tables.add(new Table(region, i));
      WorkerState state = new WorkerState(tables.get(i));
      Store store = new Store(thread.loop(), i, state, Log.NONE, settings, counters);
      WorkerLimits limits = new WorkerLimits(pool, thread, 0, Batching.DEFAULT);
      Worker worker =
          new Worker(thread.loop(), thread::wake, store, counters, workers, WORKERS, limits);
      Window window = scheduler.addWorker(thread.loop(), thread);
      workers.add(worker);
      owners.add(
          new Service.Owner(
              thread, link -> worker.serve(link, Rights.ALL, window, null, () -> {})));
      thread.execute(() -> thread.loop().buffers().share(pool.spareBuffers()));
      thread.execute(() -> thread.add(worker));
    }
    shm = new ShmListener(ShmListener.DEFAULT_PLACE, 4096, Memfds.ifAvailable());
    acceptor = new Acceptor(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
    acceptor.serve(
        new Service(
            Secret.NONE,
            List.of(shm, new TcpListener()),
            Map.of(),
            Greeting.alone(1, new Roster(1, List.of())).encode(),
            () -> owners.get(links.getAndIncrement() % WORKERS)));
  }

  int port() {
    return acceptor.address().getPort();
  }

  int linksOpened() {
    return links.get();
  }

  @Override
  public void close() {
    acceptor.close();
    shm.close();
    owners.forEach(owner -> owner.thread().close());
    tables.forEach(Table::close);
  }
}
