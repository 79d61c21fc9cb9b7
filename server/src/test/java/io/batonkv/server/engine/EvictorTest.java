package io.batonkv.server.engine;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.protocol.wire.Shards;
import io.batonkv.protocol.wire.Status;
import io.batonkv.server.log.Log;
import io.batonkv.server.simulation.SimulatedCommand;
import io.batonkv.server.simulation.Value;
import io.batonkv.server.simulation.VirtualClock;
import io.batonkv.server.table.Region;
import io.batonkv.server.table.Table;
import io.batonkv.server.table.Tables;
import io.batonkv.transport.link.Loop;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Two workers of a node that evicts, and that has room for about 1,000 of these values. */
class EvictorTest {
  private static final int MAX_DATA = 1 << 20;
  private static final String VALUE = "v".repeat(960);

  private final VirtualClock clock = new VirtualClock();
  private final Loop loop = new Loop(clock::nowNs);
  private final Capacity capacity =
      new Capacity(MAX_DATA, new UsageSketch(ByteBuffer.allocate(UsageSketch.bytesFor(MAX_DATA))));
  private final WorkerCounters counters = new WorkerCounters();
  private final Region region = Tables.region(4 << 20, 2, 1);
  private final List<WorkerState> contents =
      IntStream.range(0, 2).mapToObj(i -> new WorkerState(new Table(region, i))).toList();
  private final StoreSettings settings = new StoreSettings(2, capacity, 1, clock::wallMs);
  private final List<Store> stores =
      IntStream.range(0, 2)
          .mapToObj(i -> new Store(loop, i, contents.get(i), Log.NONE, settings, counters))
          .toList();

  @AfterEach
  void checkTheAccounts() {
    assertEquals(contents.stream().mapToLong(WorkerState::charge).sum(), capacity.usedBytes());
    contents.forEach(WorkerState::close);
  }

  @Test
  void keysThatAreReadOutlastAFloodAndSoDoTheNewest() {
    put("hot", 200);
    for (int i = 0; i < 1000; i++) {
      execute(SimulatedCommand.get("hot" + i % 200));
    }
    put("cold", 5000);

    assertEquals(200, held("hot", 0, 200));
    assertTrue(held("cold", 4900, 5000) >= 95);
    assertTrue(held("cold", 0, 1000) <= 100);
    assertEquals(5200 - keys().size(), counters.get(WorkerCounters.Event.ENTRIES_EVICTED));
    assertTrue(capacity.usedBytes() > 0.97 * MAX_DATA);
  }

  @Test
  void keysThatWerePopularLongAgoGiveWay() {
    put("old", 900);
    for (int i = 0; i < 15 * 900; i++) {
      execute(SimulatedCommand.get("old" + i % 900));
    }
    for (int i = 0; i < 100 * 900; i++) {
      if (execute(SimulatedCommand.get("new" + i % 900)) == Status.ABSENT) {
        execute(SimulatedCommand.put("new" + i % 900, VALUE));
      }
    }
    assertTrue(held("new", 0, 900) >= 880, () -> held("new", 0, 900) + " are held");
  }

  @Test
  void aWorkerThatIsQuickerDoesNotEmptyItsShardsForTheOther() {
    put("key", 10_000);
    assertTrue(Math.abs(contents.get(0).table().size() - contents.get(1).table().size()) <= 20);
  }

  @Test
  void aWriteOfMoreThanItsWorkersShareWaitsForTheOtherToEvict() {
    put("key", 1200);
    for (int i = 0; i < 3; i++) {
      assertEquals(Status.OK, execute(SimulatedCommand.put("large" + i, "v".repeat(200_000))));
    }
    pass(100);
    assertTrue(keys().contains("large2"));
    assertTrue(capacity.usedBytes() > 0.75 * MAX_DATA);
  }

  @Test
  void aWriteThatCanNeverFitEvictsNothing() {
    put("key", 1200);
    Set<String> before = keys();
    for (String key : List.of("absent", before.iterator().next())) {
      assertEquals(Status.FULL, execute(SimulatedCommand.put(key, "v".repeat(MAX_DATA - 64))));
    }
    pass(100);
    assertEquals(before, keys());
  }

  @Test
  void evictionsThatAwaitTheirCommitAreNotRepeated() {
    put("key", 1200);
    long held = keys().size();
    setReplicated(0);
    for (int i = 0; i < 50; i++) {
      SimulatedCommand put = SimulatedCommand.put("new" + i, VALUE);
      put.execute(stores.get(put.ownerAmong(2)), answer -> {});
      pass(1);
    }
    setReplicated(Long.MAX_VALUE);
    assertTrue(Math.abs(held - keys().size()) <= 10);
  }

  @Test
  void aWriteIsRefusedInTheEndIfNothingMayBeEvicted() {
    put("key", 1200);
    SimulatedCommand large = SimulatedCommand.put("large", "v".repeat(100_000));
    for (int shard = 0; shard < Shards.COUNT; shard++) {
      boolean others = shard != Shards.of(large.keyHash());
      stores.get(shard % 2).servingState().setTooFewCopies(shard, others);
    }
    assertEquals(Status.FULL, execute(large));
    assertFalse(keys().contains("large"));
  }

  private void put(String prefix, int count) {
    for (int i = 0; i < count; i++) {
      assertEquals(Status.OK, execute(SimulatedCommand.put(prefix + i, VALUE)));
    }
  }

  private Status execute(SimulatedCommand command) {
    List<Status> answers = new ArrayList<>();
    Store owner = stores.get(command.ownerAmong(2));
    while (!command.offer(owner, answer -> answers.add(answer.status()))) {
      pass(1);
    }
    assertTrue(capacity.usedBytes() <= MAX_DATA);
    loop.doWork();
    stores.forEach(Store::poll);
    loop.doWork();
    return answers.get(0);
  }

  private void pass(int ms) {
    for (int i = 0; i < ms; i++) {
      clock.advance(MILLISECONDS.toNanos(1));
      loop.doWork();
      stores.forEach(Store::poll);
    }
    loop.doWork();
  }

  private void setReplicated(long index) {
    IntStream.range(0, Shards.COUNT)
        .forEach(shard -> stores.get(shard % 2).replica().setReplicated(shard, index));
  }

  private Set<String> keys() {
    return Value.allOf(contents).keySet();
  }

  private long held(String prefix, int from, int to) {
    Set<String> keys = keys();
    return IntStream.range(from, to).filter(i -> keys.contains(prefix + i)).count();
  }
}
