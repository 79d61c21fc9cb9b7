package io.batonkv.server.engine;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.protocol.wire.Item;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.protocol.wire.Status;
import io.batonkv.server.log.Log;
import io.batonkv.server.simulation.SimulatedCommand;
import io.batonkv.server.simulation.Value;
import io.batonkv.server.simulation.VirtualClock;
import io.batonkv.server.table.Tables;
import io.batonkv.transport.link.Loop;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

final class ExpirySweeperTest {
  private static final int ENTRIES = 5000;

  private final VirtualClock clock = new VirtualClock();
  private long nsPerReading;
  private final Loop loop = new Loop(this::readClock);
  private final Capacity capacity = new Capacity(8 << 20);
  private final WorkerCounters counters = new WorkerCounters();

  @AutoClose private final WorkerState contents = new WorkerState(Tables.create());

  private Store store = newStore(capacity);

  @Test
  void expiredEntriesGoUnreadAndThenTheSweeperRests() {
    IntStream.range(0, ENTRIES)
        .forEach(i -> execute(SimulatedCommand.put("key" + i, "v").expiringIn(2000)));
    execute(SimulatedCommand.put("key0", "v"));
    pass(1990);
    assertEquals(ENTRIES, contents.table().size());
    pass(1000);
    assertEquals(Set.of("key0"), Value.allOf(List.of(contents)).keySet());
    assertEquals(Capacity.charge(contents.table()), capacity.usedBytes());
    assertEquals(ENTRIES - 1, counters.get(WorkerCounters.Event.ENTRIES_EXPIRED));
    assertEquals(Loop.NEVER, loop.nextDeadlineNs());
  }

  @Test
  void aMassExpiryLeavesThePipelineOpenToClientsWhileTheBackupsLag() {
    int expired = 20_000;
    IntStream.range(0, expired)
        .forEach(i -> execute(SimulatedCommand.put("key" + i, "v").expiringIn(50)));
    setReplicated(0);
    pass(2000);

    List<Status> answers = new ArrayList<>();
    SimulatedCommand.put("live", "v").execute(store, answer -> answers.add(answer.status()));
    assertEquals(List.of(), answers, "the put was turned away");
    pass(10);
    assertEquals(
        WritePipeline.MAX_DELETES_IN_FLIGHT + 1,
        counters.get(WorkerCounters.Event.ENTRIES_EXPIRED));

    setReplicated(Long.MAX_VALUE);
    assertEquals(List.of(Status.OK), answers);
    pass(2000);
    assertEquals(Set.of("live"), Value.allOf(List.of(contents)).keySet());
  }

  @Test
  void aRenewalThatIsStuckDoesNotKeepTheOldEntryReadable() {
    execute(SimulatedCommand.put("lock", "old").expiringIn(50));
    setReplicated(0);
    SimulatedCommand.put("lock", "new").execute(store, answer -> {});
    List<Status> reads = new ArrayList<>();
    for (int ms : new int[] {60, 1000}) {
      pass(ms);
      SimulatedCommand.get("lock").execute(store, answer -> reads.add(answer.status()));
    }
    assertEquals(List.of(Status.OK, Status.MOVED), reads);
  }

  @Test
  void aLongSweepIsFollowedByAPauseOfAtMostASecond() {
    IntStream.range(0, ENTRIES)
        .forEach(i -> execute(SimulatedCommand.put("key" + i, "v").expiringIn(50)));
    execute(SimulatedCommand.put("later", "v").expiringIn(3_600_000));
    nsPerReading = 100_000;
    while (contents.table().size() > 1) {
      pass(1);
    }
    nsPerReading = 0;
    pass(200);
    assertTrue(loop.nextDeadlineNs() - clock.nowNs() <= MILLISECONDS.toNanos(1000));
  }

  @Test
  void entriesThatNeverExpireSetNoTimer() {
    execute(SimulatedCommand.put("key", "value"));
    assertEquals(Loop.NEVER, loop.nextDeadlineNs());
  }

  @Test
  void aStepOfTheWallClockIsNoticed() {
    execute(SimulatedCommand.put("key", "value").expiringIn(3_600_000));
    clock.setWallMs(clock.wallMs() + 3_600_001);
    pass(1100);
    assertEquals(0, contents.table().size());
  }

  @Test
  void entriesThatAStartFindsAreSweptWithNoRequest() {
    ByteBuffer key = ByteBuffer.allocate(8);
    Item entry = new Item().key(key, 0, 8).stamp(1, clock.wallMs() - 1);
    contents.table().put(entry.keyHash(), entry);
    store = newStore(new Capacity(capacity.maxBytes()));
    pass(1000);
    assertEquals(0, contents.table().size());
  }

  private void setReplicated(long index) {
    IntStream.range(0, Shards.COUNT).forEach(shard -> store.replica().setReplicated(shard, index));
  }

  private long readClock() {
    clock.advance(nsPerReading);
    return clock.nowNs();
  }

  private Store newStore(Capacity limit) {
    StoreSettings settings = new StoreSettings(1, limit, 1, clock::wallMs);
    return new Store(loop, 0, contents, Log.NONE, settings, counters);
  }

  private void execute(SimulatedCommand command) {
    command.execute(store, answer -> assertEquals(Status.OK, answer.status()));
    loop.doWork();
    store.poll();
  }

  private void pass(long ms) {
    for (long i = 0; i < ms; i++) {
      clock.advance(MILLISECONDS.toNanos(1));
      store.poll();
      loop.doWork();
    }
  }
}
