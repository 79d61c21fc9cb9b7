package io.batonkv.server.table;

import static io.batonkv.server.table.Fixtures.MIB;
import static io.batonkv.server.table.Fixtures.assertEntry;
import static io.batonkv.server.table.Fixtures.contentOf;
import static io.batonkv.server.table.Fixtures.key;
import static io.batonkv.server.table.Fixtures.keysOfOneShard;
import static io.batonkv.server.table.Fixtures.numberOf;
import static io.batonkv.server.table.Fixtures.put;
import static io.batonkv.server.table.Fixtures.remove;
import static io.batonkv.server.table.Fixtures.settle;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.sun.management.ThreadMXBean;
import io.batonkv.protocol.region.ShardLayout;
import io.batonkv.protocol.wire.Item;
import io.batonkv.protocol.wire.Limits;
import io.batonkv.transport.link.Rig;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

final class TableTest {
  private static final List<Item> ONE_SHARD = keysOfOneShard(30_000, 16);

  @Test
  void aLargeShardOfSmallEntriesIsDenseAndMostlyOneRead() {
    try (Table table = Tables.create(256 * MIB)) {
      for (int count = 1; count <= ONE_SHARD.size(); count++) {
        put(table, ONE_SHARD.get(count - 1), 1, 64);
        if (count % 3000 == 0) {
          assertDenseAndQuick(table, ONE_SHARD.subList(0, count));
        }
      }
    }
  }

  @Test
  void keysThatComeInTheOrderOfAScanEndUpInTheRegion() {
    try (Table table = Tables.create(256 * MIB)) {
      ONE_SHARD.stream()
          .sorted(Comparator.comparing(Item::keyHash))
          .forEach(key -> put(table, key, 1, 64));
      assertDenseAndQuick(table, ONE_SHARD);
    }
  }

  @Test
  void aShardThatIsEmptiedGivesItsMemoryToOthers() {
    try (Table table = Tables.create(8 * MIB)) {
      for (int length : new int[] {64, 1000, 20, 5000}) {
        List<Item> keys = ONE_SHARD.subList(0, 2 * MIB / (length + 90));
        keys.forEach(key -> put(table, key, 1, length));
        settle(table);
        assertEquals(keys.size(), new RemoteReader(table.region()).countFound(keys));
        keys.forEach(key -> remove(table, key));
        settle(table);
        assertTrue(table.region().layout().of(0).buckets() < 10);
      }
    }
  }

  @ParameterizedTest
  @CsvSource({"64, 64", "1000, 1000", "64, 1000"})
  void inARegionOfATenthOfTheDataHotKeysMoveIn(int coldLength, int hotLength) {
    List<Item> keys =
        IntStream.range(0, 10 * MIB / (coldLength + 80)).mapToObj(i -> key(i, 16)).toList();
    List<Item> hot = keys.subList(keys.size() - 40, keys.size());
    try (Table table = Tables.create(MIB)) {
      keys.forEach(key -> put(table, key, 1, coldLength));
      hot.forEach(key -> put(table, key, 2, hotLength));
      settle(table);
      RemoteReader reader = new RemoteReader(table.region());
      assertTrue(reader.countFound(hot) < hot.size() / 2);
      for (int i = 0; i < 50 * hot.size(); i++) {
        Item key = hot.get(i % hot.size());
        if (reader.get(key) != RemoteReader.Outcome.FOUND) {
          assertEntry(table, key, 2, hotLength);
          table.onRead(key.keyHash(), key);
        }
      }
      assertEquals(hot.size(), reader.countFound(hot));
      keys.subList(0, keys.size() - hot.size())
          .forEach(key -> assertEntry(table, key, 1, coldLength));
    }
  }

  @Test
  void roomThatDeletesLeaveInAFullRegionGoesToRecords() {
    List<Item> keys = IntStream.range(0, 16_000).mapToObj(i -> key(i, 16)).toList();
    List<Item> kept = keys.subList(10_000, keys.size());
    try (Table table = Tables.create(8 * MIB)) {
      keys.forEach(key -> put(table, key, 1, 1000));
      keys.subList(0, 10_000).forEach(key -> remove(table, key));
      for (Item key : kept) {
        assertEntry(table, key, 1, 1000);
        table.onRead(key.keyHash(), key);
      }
      settle(table);
      assertEquals(kept.size(), new RemoteReader(table.region()).countFound(kept));
    }
  }

  @Test
  void aHotLargeValueDisplacesSmallRecordsAFewAtATime() {
    Item large = key(-1, 16);
    try (Table table = Tables.create(8 * MIB)) {
      IntStream.range(0, 30_000).forEach(i -> put(table, key(i, 16), 1, 250));
      put(table, large, 1, 100_000);
      RemoteReader reader = new RemoteReader(table.region());
      for (int reads = 0; reader.get(large) != RemoteReader.Outcome.FOUND; reads++) {
        long before = table.evictions();
        assertEntry(table, large, 1, 100_000);
        table.onRead(large.keyHash(), large);
        assertTrue(table.evictions() - before <= 256 && reads < 100);
      }
      assertTrue(table.evictions() > 1000);
    }
  }

  @Test
  void theLargestEntryIsColdAndItsBucketSaysSo() {
    Item key = key(1, Limits.MAX_KEY_BYTES);
    try (Table table = Tables.create()) {
      RemoteReader reader = new RemoteReader(table.region());
      put(table, key, 1, Limits.MAX_VALUE_BYTES);
      assertEntry(table, key, 1, Limits.MAX_VALUE_BYTES);
      assertEquals(RemoteReader.Outcome.ASK_THE_NODE, reader.get(key));
      remove(table, key);
      assertEquals(RemoteReader.Outcome.ABSENT, reader.get(key));
    }
  }

  @Test
  void aShardVerifiesOnlyInTheEpochThatItIsOpenIn() {
    List<Item> keys = ONE_SHARD.subList(0, 2000);
    try (Table table = Tables.create()) {
      RemoteReader reader = new RemoteReader(table.region());
      for (int count = 1; count <= keys.size(); count++) {
        put(table, keys.get(count - 1), 1, count % 3 * 200);
        // Some of these find the shard in mid-resize.
        if (count % 97 == 0) {
          reader.learnLayout();
          assertTrue(reader.countFound(keys) > 0);
          table.close(0);
          keys.forEach(key -> assertEquals(RemoteReader.Outcome.ASK_THE_NODE, reader.get(key)));
          table.open(0, reader.epoch + 1);
          assertEquals(0, reader.countFound(keys));
          reader.epoch++;
        }
      }
      settle(table);
      reader.learnLayout();
      assertEquals(keys.size(), reader.countFound(keys));
    }
  }

  /** Looks between the single stores of a write, which a test on one thread cannot. */
  @Test
  void aReaderOnAnotherCoreNeverSeesAKeyVanishOrGoBack() throws Exception {
    List<Item> watched = ONE_SHARD.subList(0, 12);
    List<Item> others = ONE_SHARD.subList(12, 600);
    AtomicLongArray acknowledged = new AtomicLongArray(watched.size());
    AtomicLong valuesSeen = new AtomicLong();
    AtomicBoolean writing = new AtomicBoolean(true);
    try (Table table = Tables.create(256 << 10)) {
      watched.forEach(key -> put(table, key, 1, 1));
      CompletableFuture<?> reading =
          CompletableFuture.runAsync(
              () -> {
                RemoteReader reader = new RemoteReader(table.region());
                long[] newest = new long[watched.size()];
                for (int i = 0; writing.get(); i = (i + 1) % newest.length) {
                  long floor = Math.max(newest[i], acknowledged.get(i));
                  RemoteReader.Outcome outcome = reader.get(watched.get(i));
                  assertNotEquals(RemoteReader.Outcome.ABSENT, outcome);
                  if (outcome == RemoteReader.Outcome.FOUND) {
                    newest[i] = reader.item.version();
                    assertTrue(newest[i] >= floor, "version " + newest[i] + " after " + floor);
                    assertEquals(contentOf(newest[i], reader.item.valueLength()), reader.value());
                    valuesSeen.incrementAndGet();
                  } else {
                    reader.learnLayout();
                  }
                }
              });
      SplittableRandom random = new SplittableRandom(1);
      int[] lengths = {1, 20, 90, 400, 1500, 3000};
      for (long version = 2;
          (version < 200_000 || valuesSeen.get() < 50_000) && !reading.isDone();
          version++) {
        int i = random.nextInt(watched.size());
        put(table, watched.get(i), version, lengths[random.nextInt(lengths.length)]);
        acknowledged.set(i, version);
        // The other keys come and go, which resizes the shard and moves keys between homes.
        Item other = others.get((int) (version % others.size()));
        if (version / others.size() % 2 == 0) {
          put(table, other, version, 40);
        } else {
          remove(table, other);
        }
        Item asked = watched.get(random.nextInt(watched.size()));
        assertTrue(table.find(asked.keyHash(), asked));
        table.onRead(asked.keyHash(), asked);
      }
      writing.set(false);
      Rig.await(reading);
      assertTrue(table.region().layout().version() > 100 && table.evictions() > 100);
    }
  }

  @Test
  void readsWritesAndWalksAllocateNothing() {
    ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    ByteBuffer copy = ByteBuffer.allocateDirect(8192);
    List<Item> keys = ONE_SHARD.subList(0, 10_000);
    try (Table table = Tables.create(256 * MIB)) {
      long allocated = 0;
      for (int pass = 0; pass < 3; pass++) {
        long before = threads.getCurrentThreadAllocatedBytes();
        for (int i = 0; i < keys.size(); i++) {
          remove(table, keys.get(i));
          put(table, keys.get(i), i, i % 7 * 60, 1);
          table.find(keys.get(i).keyHash(), keys.get(i));
          table.copyValue(copy, 0);
        }
        TableWalk walk = table.walk();
        while (walk.next() != TableWalk.Step.END) {}
        allocated = threads.getCurrentThreadAllocatedBytes() - before;
      }
      assertTrue(allocated < 2L * keys.size(), allocated + " bytes");
    }
  }

  @Test
  void anExpiredWalkJudgesAnEntryWhenItsTurnComes() {
    try (Table table = Tables.create()) {
      long[] expiries = {0, 99, 100, 101, 50, 50};
      IntStream.range(0, expiries.length).forEach(i -> put(table, key(i, 4), 1, 10, expiries[i]));
      TableWalk walk = table.walkExpired(100);
      assertEquals(TableWalk.Step.PAUSE, walk.next());
      put(table, key(4, 4), 1, 10, 0);
      put(table, key(5, 4), 1, 10, 200);
      assertEquals(List.of(1, 2), numbers(walk));
      assertEquals(List.of(1, 2, 3, 5), numbers(table.walkExpired(1000)));
    }
  }

  @Test
  void theEarliestExpiryRisesWithTheWalkAfterTheRemovals() {
    int entries = 300;
    try (Table table = Tables.create()) {
      put(table, key(entries, 4), 1, 10);
      assertEquals(Long.MAX_VALUE, table.earliestExpiryMs());
      IntStream.range(0, entries).forEach(i -> put(table, key(i, 4), 1, 10, 1000 + i));
      assertEquals(TableWalk.Step.END, table.walkExpired(999).next());
      for (int i = 0; i < entries; i++) {
        long nowMs = 1000L + i;
        assertEquals(List.of(i), numbers(table.walkExpired(nowMs)));
        assertEquals(nowMs, table.earliestExpiryMs());
        remove(table, key(i, 4));
        assertEquals(List.of(), numbers(table.walkExpired(nowMs)));
      }
      assertEquals(Long.MAX_VALUE, table.earliestExpiryMs());
    }
  }

  private static void assertDenseAndQuick(Table table, List<Item> keys) {
    settle(table);
    RemoteReader reader = new RemoteReader(table.region());
    assertEquals(keys.size(), reader.countFound(keys));
    ShardLayout layout = table.region().layout().of(0);
    long bucketBytes = layout.buckets() * layout.bucketBytes();
    assertTrue(reader.reads <= 1.101 * keys.size(), reader.reads + " READs for " + keys.size());
    assertTrue(reader.bytes <= 512L * keys.size(), reader.bytes + " bytes for " + keys.size());
    assertTrue(bucketBytes < 260L * keys.size(), bucketBytes + " bytes for " + keys.size());
  }

  /** The numbers of the keys in the rest of the walk, sorted. */
  private static List<Integer> numbers(TableWalk walk) {
    List<Integer> numbers = new ArrayList<>();
    for (TableWalk.Step step = walk.next(); step != TableWalk.Step.END; step = walk.next()) {
      if (step == TableWalk.Step.ENTRY) {
        numbers.add(numberOf(walk.key()));
      }
    }
    return numbers.stream().sorted().toList();
  }
}
