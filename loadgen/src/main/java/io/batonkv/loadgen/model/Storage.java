package io.batonkv.loadgen.model;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.batonkv.server.NodeSettings;
import io.batonkv.server.log.Log;
import io.batonkv.server.region.Region;
import io.batonkv.server.region.RegionWriter;
import io.batonkv.server.store.Capacity;
import io.batonkv.server.store.Contents;
import io.batonkv.server.store.Store;
import io.batonkv.server.store.StoreSettings;
import io.batonkv.server.store.Tally;
import io.batonkv.server.table.Table;
import io.batonkv.transport.fabric.RegionMemory;
import io.batonkv.transport.loop.Loop;
import java.util.Arrays;
import java.util.List;

/** The production store, with its table and region and no log. */
final class Storage implements AutoCloseable {

  private static final List<Tally.Event> REQUESTS =
      Arrays.stream(Tally.Event.values())
          .filter(event -> event.name().startsWith("REQUESTS_"))
          .toList();

  final Tally tally = new Tally();
  final Region region;
  final Store store;
  private final Contents contents;

  Storage(Loop loop, NodeSettings settings, long nonce) {
    RegionMemory memory = new RegionMemory(Region.wholePages(settings.regionSize()));
    region = new Region(memory, settings.regionShape(), nonce);
    RegionWriter writer =
        new RegionWriter(region, 0, 1, () -> tally.add(Tally.Event.REGION_EVICTIONS));
    contents = new Contents(Table.create(settings.maxData(), 1));
    StoreSettings shared =
        new StoreSettings(
            1,
            new Capacity(settings.maxData()),
            settings.lease().toNanos(),
            () -> NANOSECONDS.toMillis(loop.nowNs()));
    store = new Store(loop, 0, contents, writer, Log.NONE, shared, tally);
  }

  long requestsSoFar() {
    long requests = 0;
    for (int i = 0; i < REQUESTS.size(); i++) {
      requests += tally.get(REQUESTS.get(i));
    }
    return requests;
  }

  @Override
  public void close() {
    contents.close();
  }
}
