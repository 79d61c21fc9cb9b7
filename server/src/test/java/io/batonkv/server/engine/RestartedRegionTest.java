package io.batonkv.server.engine;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.protocol.region.Bucket;
import io.batonkv.protocol.region.Item;
import io.batonkv.protocol.region.RegionLayout;
import io.batonkv.server.log.Log;
import io.batonkv.server.simulation.SimulatedCommand;
import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.RegionMemory;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** A new region knows no key, and a client believes it when it says that one is absent. */
final class RestartedRegionTest {
  private static final int WORKERS = 2;
  private static final int KEYS = 1500;

  private final Loop loop = new Loop(() -> 0);
  private final Region region = Regions.allocate(RegionLayout.MIN_BYTES);
  private final List<WorkerState> contents =
      Stream.generate(() -> new WorkerState(Table.create(8 << 20, WORKERS)))
          .limit(WORKERS)
          .toList();
  private final List<Store> stores = new ArrayList<>();
  private final Set<Integer> present = new HashSet<>();

  @AfterEach
  void close() {
    contents.forEach(WorkerState::close);
  }

  @Test
  void itNeverDeniesAKeyThatTheTableHas() {
    for (int i = 0; i < KEYS; i += 2) {
      contents.get(SimulatedCommand.get("key" + i).ownerAmong(WORKERS)).put(item(i).stamp(1, 0));
      present.add(i);
    }
    StoreSettings settings = new StoreSettings(WORKERS, new Capacity(8 << 20), 1, () -> 1);
    for (int i = 0; i < WORKERS; i++) {
      RegionWriter writer = new RegionWriter(region, i, WORKERS, () -> {});
      stores.add(
          new Store(loop, i, contents.get(i), writer, Log.NONE, settings, new WorkerCounters()));
    }
    SplittableRandom random = new SplittableRandom(1);
    for (int round = 0; round < 50; round++) {
      present.forEach(i -> assertFalse(isDenied(i), "key" + i));
      random.ints(100, 0, KEYS).forEach(i -> change(i, random));
    }
    // A count of uncached keys that had drifted upwards would only show here.
    IntStream.range(0, KEYS).forEach(i -> execute(SimulatedCommand.delete("key" + i)));
    IntStream.range(0, KEYS).forEach(i -> assertTrue(isDenied(i), "key" + i));
  }

  private void change(int i, SplittableRandom random) {
    switch (random.nextInt(3)) {
      case 0 -> execute(SimulatedCommand.get("key" + i));
      case 1 -> {
        execute(SimulatedCommand.put("key" + i, "v".repeat(random.nextInt(500))));
        present.add(i);
      }
      default -> {
        execute(SimulatedCommand.delete("key" + i));
        present.remove(i);
      }
    }
  }

  private void execute(SimulatedCommand command) {
    command.execute(stores.get(command.ownerAmong(WORKERS)), answer -> {});
    loop.doWork();
  }

  private boolean isDenied(int i) {
    Item key = item(i);
    long place = region.layout().bucketOf(key.keyHash());
    Bucket bucket =
        new Bucket().wrap(region.memory().pieceAt(place), RegionMemory.withinPiece(place));
    assertTrue(bucket.verifies(region.layout().seed(1, place)));
    for (int slot = bucket.first(); slot != Bucket.NO_SLOT; slot = bucket.next(slot)) {
      if (bucket.matches(slot, key.keyHash(), key)) {
        return false;
      }
    }
    return bucket.isComplete();
  }

  private static Item item(int i) {
    ByteBuffer key = ByteBuffer.wrap(("key" + i).getBytes(UTF_8)).order(LITTLE_ENDIAN);
    return new Item().key(key, 0, key.capacity());
  }
}
