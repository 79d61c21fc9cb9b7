package io.batonkv.server.engine;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.protocol.region.Bucket;
import io.batonkv.protocol.region.Item;
import io.batonkv.protocol.region.RegionLayout;
import io.batonkv.protocol.region.RegionRecord;
import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.RegionMemory;
import io.batonkv.transport.link.Rig;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class RegionWriterTest {
  private static final int KEYS = 12;

  private final Region region = Regions.allocate(RegionLayout.MIN_BYTES);
  private final RegionWriter writer = new RegionWriter(region, 0, 1, () -> {});

  /** Looks between the single stores of a write, which a test on one thread cannot. */
  @Test
  void aReaderOnAnotherCoreNeverSeesAKeyVanishOrGoBack() throws Exception {
    List<Item> keys = keysOfOneBucket();
    long[] hashes = keys.stream().mapToLong(Item::keyHash).toArray();
    ByteBuffer value = ByteBuffer.allocate(3000);
    keys.forEach(key -> writer.put(key.keyHash(), key.value(value, 0, 1).stamp(1, 0), false));
    AtomicLongArray acknowledged = new AtomicLongArray(KEYS);
    AtomicLong valuesSeen = new AtomicLong();
    AtomicBoolean writing = new AtomicBoolean(true);
    CompletableFuture<?> reader =
        CompletableFuture.runAsync(
            () -> {
              long[] places = new long[KEYS];
              long[] newest = new long[KEYS];
              for (int i = 0; writing.get(); i = (i + 1) % KEYS) {
                long floor = Math.max(newest[i], acknowledged.get(i));
                Item seen = read(keys.get(i), hashes[i], places, i);
                if (seen != null) {
                  assertTrue(
                      seen.version() >= floor, "version " + seen.version() + " after " + floor);
                  newest[i] = seen.version();
                  valuesSeen.incrementAndGet();
                }
              }
            });

    SplittableRandom random = new SplittableRandom(1);
    for (long version = 2;
        (version < 500_000 || valuesSeen.get() < 100_000) && !reader.isDone();
        version++) {
      int i = random.nextInt(KEYS);
      writer.put(
          hashes[i],
          keys.get(i)
              .value(value, 0, new int[] {1, 20, 90, 400, 3000}[random.nextInt(5)])
              .stamp(version, 0),
          true);
      acknowledged.set(i, version);
    }
    writing.set(false);
    Rig.await(reader);
  }

  @Test
  void aBucketIsCompleteAgainOnceItsUncachedKeysAreGone() {
    List<Item> keys = keysOfOneBucket();
    ByteBuffer value = ByteBuffer.allocate(10_000);
    keys.forEach(key -> writer.put(key.keyHash(), key.value(value, 0, 10_000).stamp(1, 0), false));
    Bucket bucket = new Bucket().wrap(region.memory().pieceAt(0), 0);
    assertFalse(bucket.isComplete());

    keys.forEach(key -> writer.remove(key.keyHash(), key));
    assertTrue(bucket.isComplete() && bucket.verifies(region.layout().seed(1, 0)));
    assertEquals(Bucket.NO_SLOT, bucket.first());
  }

  @Test
  void aDormantRegionCachesNothingYetNeverCallsAKeyAbsent() {
    Item key = keysOfOneBucket().get(0).value(ByteBuffer.allocate(1), 0, 1);
    long[] places = new long[1];
    region.lieDormant();
    writer.put(key.keyHash(), key.stamp(1, 0), false);
    writer.put(key.keyHash(), key.stamp(2, 0), true);
    writer.admit(key.keyHash(), key);
    assertNull(read(key, key.keyHash(), places, 0));

    region.onReader();
    writer.admit(key.keyHash(), key);
    assertEquals(2, read(key, key.keyHash(), places, 0).version());
    writer.remove(key.keyHash(), key);
    assertTrue(new Bucket().wrap(region.memory().pieceAt(0), 0).isComplete());
  }

  @Test
  void aRegionThatFallsDormantAgainShowsNoOldValue() {
    for (int size : new int[] {1, 3000}) {
      Item key = keysOfOneBucket().get(size % 2).value(ByteBuffer.allocate(size), 0, size);
      long[] places = new long[1];
      region.onReader();
      writer.put(key.keyHash(), key.stamp(1, 0), false);
      // The first read of a record only finds its place.
      read(key, key.keyHash(), places, 0);
      assertEquals(1, read(key, key.keyHash(), places, 0).version());

      region.lieDormantIfUnreadSince(region.onReaderGone());
      writer.put(key.keyHash(), key.stamp(2, 0), true);
      assertNull(read(key, key.keyHash(), places, 0));
      writer.remove(key.keyHash(), key);
      assertTrue(new Bucket().wrap(region.memory().pieceAt(0), 0).isComplete());
    }
  }

  @Test
  void aRegionCachesUntilTheLastReaderOfAnyLoopHasBeenGoneForAWhile() {
    AtomicLong nowNs = new AtomicLong();
    List<Loop> loops = List.of(new Loop(nowNs::get), new Loop(nowNs::get));
    List<Readers> readers = loops.stream().map(loop -> new Readers(region, loop)).toList();
    readers.forEach(Readers::add);
    for (Readers each : readers) {
      each.remove();
      nowNs.addAndGet(Readers.GRACE_NS - 1);
      loops.forEach(Loop::doWork);
      assertFalse(region.isDormant());
    }
    nowNs.incrementAndGet();
    loops.forEach(Loop::doWork);
    assertTrue(region.isDormant());
  }

  @Test
  void noRecordCrossesFromOnePieceToTheNext() {
    long edge = RegionMemory.PIECE_BYTES;
    RegionMemory memory = Rig.fullRegion(edge + 8192);
    RecordRing ring = new RecordRing(memory, edge - 4096, edge + 4096, place -> {});
    Set<Integer> pieces = new HashSet<>();
    for (int size : new SplittableRandom(1).ints(1000, 1, 30).map(lines -> 64 * lines).toArray()) {
      long place = ring.allocate(size);
      RegionRecord.putEmpty(memory.pieceAt(place), RegionMemory.withinPiece(place), size);
      assertEquals(RegionMemory.pieceOf(place), RegionMemory.pieceOf(place + size - 1));
      assertTrue(place >= edge - 4096 && place + size <= edge + 4096);
      pieces.add(RegionMemory.pieceOf(place));
    }
    assertEquals(Set.of(0, 1), pieces);
  }

  /** Tries the remembered record, then the bucket. Null where a client would ask the node. */
  private Item read(Item key, long hash, long[] places, int index) {
    if (places[index] != 0) {
      int length = (int) Math.min(3072, region.layout().size() - places[index]);
      ByteBuffer copy = copy(places[index], length);
      if (RegionRecord.verifies(copy, length, region.layout().seed(1, places[index]))
          && RegionRecord.read(copy, 0, new Item()).hasKeyOf(key)) {
        return RegionRecord.read(copy, 0, new Item());
      }
    }
    Bucket bucket = new Bucket().wrap(copy(0, Bucket.BYTES), 0);
    if (!bucket.verifies(region.layout().seed(1, 0))) {
      return null;
    }
    for (int slot = bucket.first(); slot != Bucket.NO_SLOT; slot = bucket.next(slot)) {
      if (bucket.matches(slot, hash, key) && bucket.isPointer(slot)) {
        places[index] = bucket.recordPlace(slot);
        return null;
      } else if (bucket.matches(slot, hash, key)) {
        return bucket.read(slot, new Item());
      }
    }
    assertFalse(bucket.isComplete(), "a key that exists was reported absent");
    return null;
  }

  private ByteBuffer copy(long place, int length) {
    VarHandle.acquireFence();
    return ByteBuffer.allocate(length)
        .order(LITTLE_ENDIAN)
        .put(0, region.memory().pieceAt(0), (int) place, length);
  }

  private List<Item> keysOfOneBucket() {
    return IntStream.iterate(0, i -> i + 1)
        .mapToObj(
            i -> new Item().key(ByteBuffer.allocate(4).order(LITTLE_ENDIAN).putInt(0, i), 0, 4))
        .filter(key -> region.layout().bucketOf(key.keyHash()) == 0)
        .limit(KEYS)
        .toList();
  }
}
