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
import java.util.List;
import java.util.stream.IntStream;

/** The production stores, one for each worker, with their tables and region and no log. */
final class ModelStorage implements AutoCloseable {
  /** One worker's part. */
  static final class Part {
    final WorkerCounters counters = new WorkerCounters();
    final Store store;
    private final WorkerState state;
    private long requestsSeen;

    private Part(Loop loop, Region region, int worker, StoreSettings shared) {
      state = new WorkerState(new Table(region, worker));
      store = new Store(loop, worker, state, Log.NONE, shared, counters);
    }

    /** The requests that it has run or forwarded since the last call. */
    long newRequests() {
      long before = requestsSeen;
      requestsSeen = counters.requests();
      return requestsSeen - before;
    }
  }

  final Region region;
  final List<Part> parts;

  ModelStorage(Loop loop, NodeSettings settings, int workers, long nonce) {
    region =
        new Region(new RegionMemory(settings.regionSize()), settings.regionShape(), workers, nonce);
    StoreSettings shared =
        new StoreSettings(
            workers,
            new Capacity(settings.maxData()),
            settings.lease().toNanos(),
            () -> NANOSECONDS.toMillis(loop.nowNs()));
    parts = IntStream.range(0, workers).mapToObj(i -> new Part(loop, region, i, shared)).toList();
  }

  @Override
  public void close() {
    parts.forEach(part -> part.state.close());
    region.memory().close();
  }
}
