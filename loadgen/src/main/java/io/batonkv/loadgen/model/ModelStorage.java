package io.batonkv.loadgen.model;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.batonkv.server.engine.Capacity;
import io.batonkv.server.engine.Store;
import io.batonkv.server.engine.StoreSettings;
import io.batonkv.server.engine.WorkerCounters;
import io.batonkv.server.engine.WorkerState;
import io.batonkv.server.log.Log;
import io.batonkv.server.serve.NodeSettings;
import io.batonkv.server.table.Region;
import io.batonkv.server.table.Table;
import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.RegionMemory;
import java.util.Arrays;
import java.util.List;

/** The production store, with its table and region and no log. */
final class ModelStorage implements AutoCloseable {

  private static final List<WorkerCounters.Event> REQUESTS =
      Arrays.stream(WorkerCounters.Event.values())
          .filter(event -> event.name().startsWith("REQUESTS_"))
          .toList();

  final WorkerCounters counters = new WorkerCounters();
  final Region region;
  final Store store;
  private final WorkerState state;

  ModelStorage(Loop loop, NodeSettings settings, long nonce) {
    region = new Region(new RegionMemory(settings.regionSize()), settings.regionShape(), 1, nonce);
    state = new WorkerState(new Table(region, 0));
    StoreSettings shared =
        new StoreSettings(
            1,
            new Capacity(settings.maxData()),
            settings.lease().toNanos(),
            () -> NANOSECONDS.toMillis(loop.nowNs()));
    store = new Store(loop, 0, state, Log.NONE, shared, counters);
  }

  long requestsSoFar() {
    long requests = 0;
    for (int i = 0; i < REQUESTS.size(); i++) {
      requests += counters.get(REQUESTS.get(i));
    }
    return requests;
  }

  @Override
  public void close() {
    state.close();
    region.memory().close();
  }
}
