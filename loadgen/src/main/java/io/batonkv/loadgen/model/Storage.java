package io.batonkv.loadgen.model;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.batonkv.client.internal.region.RegionLayout;
import io.batonkv.server.NodeSettings;
import io.batonkv.server.data.DataDirectory;
import io.batonkv.server.region.Region;
import io.batonkv.server.region.RegionWriter;
import io.batonkv.server.store.Entries;
import io.batonkv.server.store.Store;
import io.batonkv.server.store.StoreSettings;
import io.batonkv.server.store.Tally;
import io.batonkv.server.table.Capacity;
import io.batonkv.server.table.Table;
import io.batonkv.transport.fabric.RegionMemory;
import io.batonkv.transport.loop.Loop;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;

/** The production store, with its table in a temporary directory and its region in memory. */
final class Storage implements AutoCloseable {
  private static final long EPOCH = 1;
  private static final int PAGE_BYTES = 4096;

  private static final List<Tally.Event> REQUESTS =
      Arrays.stream(Tally.Event.values())
          .filter(event -> event.name().startsWith("REQUESTS_"))
          .toList();

  final Tally tally = new Tally();
  final Region region;
  final Store store;
  private final DataDirectory directory;
  private final Table table;

  Storage(Loop loop, NodeSettings settings, long nonce) throws IOException {
    long size = settings.regionSize() - settings.regionSize() % PAGE_BYTES;
    region = new Region(new RegionMemory(size), new RegionLayout(size, nonce), EPOCH);
    RegionWriter writer =
        new RegionWriter(region, 0, 1, () -> tally.add(Tally.Event.REGION_EVICTIONS));
    directory = DataDirectory.temporary();
    try {
      table = Table.create(directory.scratch(), 0, 1, new Capacity(settings.maxData()));
    } catch (IOException | RuntimeException e) {
      directory.close();
      throw e;
    }
    store =
        new Store(
            new Entries(table, writer, () -> NANOSECONDS.toMillis(loop.nowNs()), tally),
            0,
            new StoreSettings(1, settings.maxData(), settings.lease().toNanos(), EPOCH),
            tally);
  }

  long requestsSoFar() {
    long requests = 0;
    for (int i = 0; i < REQUESTS.size(); i++) {
      requests += tally.get(REQUESTS.get(i));
    }
    return requests;
  }

  @Override
  public void close() throws IOException {
    try {
      table.close();
    } finally {
      directory.close();
    }
  }
}
