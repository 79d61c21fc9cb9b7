package io.batonkv.server.serve;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.client.internal.Call;
import io.batonkv.client.internal.Session;
import io.batonkv.protocol.wire.Hash;
import io.batonkv.protocol.wire.Operation;
import io.batonkv.protocol.wire.Request;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.server.engine.WorkerCounters;
import io.batonkv.server.table.Table;
import io.batonkv.transport.link.RegionMemory;
import io.batonkv.transport.link.Rig;
import io.batonkv.transport.schedule.ScheduleSettings;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Readers race overwrites, deletes, expiry, growth and moves between the two homes, while a seed
 * copies each READ one cache line at a time, in any order, with the node's writes in between.
 */
@Tag("untimed")
class TornReadTest {
  private static final long REGION_BYTES = 384 << 10;
  private static final int HOT_KEYS = 6;
  private static final int[] SIZES = {8, 30, 64, 100, 200, 300, 310, 700, 1500};

  @ParameterizedTest
  @ValueSource(longs = {1, 2, 3, 4, 5, 6})
  void noReaderSeesATornForeignOrStaleValue(long seed) throws IOException {
    try (Race race = new Race(seed)) {
      assertTrue(race.load() >= 4 * REGION_BYTES);
      race.run(150_000);

      assertTrue(race.node.wire.tornReads() > 20, race.node.wire.tornReads() + " READs were torn");
      assertTrue(race.oneSidedGets() > 1000, race.oneSidedGets() + " GETs were one-sided");
      assertTrue(race.node.tables.stream().mapToLong(Table::evictions).sum() > 200);
      assertTrue(race.node.counters.get(WorkerCounters.Event.ENTRIES_EXPIRED) > 10);
    }
  }

  @ParameterizedTest
  @ValueSource(longs = {1, 2, 3})
  void norWhileShardsGrowAndShrink(long seed) throws IOException {
    try (Race race = new Race(seed, 4 << 20, oneShardsKeys())) {
      for (int round = 0; round < 4; round++) {
        race.deletes = round % 2 == 0 ? 1 : 8;
        race.run(40_000);
      }

      long resizes = race.node.region.layout().version();
      assertTrue(resizes > 12, resizes + " resizes");
      assertTrue(race.node.wire.tornReads() > 20, race.node.wire.tornReads() + " READs were torn");
      assertTrue(race.oneSidedGets() > 1000, race.oneSidedGets() + " GETs were one-sided");
    }
  }

  @ParameterizedTest
  @ValueSource(longs = {1, 2})
  void norWhenAnotherWorkerReadsTheRegionForADatagram(long seed) throws IOException {
    try (Race race = new Race(seed, REGION_BYTES, keys().limit(1500), DatagramTest.ALWAYS)) {
      race.load();
      race.run(60_000);

      long calls = race.sessions.stream().mapToLong(each -> each.counters().datagramCalls()).sum();
      assertTrue(calls > 3000, calls + " calls went by datagram");
    }
  }

  private static Stream<byte[]> keys() {
    return IntStream.iterate(0, i -> i + 1).mapToObj(i -> ("key" + i).getBytes(UTF_8));
  }

  private static Stream<byte[]> oneShardsKeys() {
    return keys()
        .filter(
            key ->
                Shards.of(Hash.ofKey(ByteBuffer.wrap(key).order(LITTLE_ENDIAN), 0, key.length))
                    == 0)
        .limit(300);
  }

  @Test
  void memoryThatStopsChangingIsCaught() throws IOException {
    try (Race race = new Race(1)) {
      race.load();
      race.run(20_000);
      RegionMemory frozen = Rig.fullRegion(REGION_BYTES);
      frozen.pieceAt(0).put(0, race.node.region.memory().pieceAt(0), 0, (int) REGION_BYTES);
      race.node.wire.expose(frozen);

      String fault = assertThrows(AssertionError.class, () -> race.run(20_000)).getMessage();
      assertTrue(fault.startsWith("stale read"), fault);
    }
  }

  private static final class Race implements AutoCloseable {
    final SeededNode node;
    private final SplittableRandom random;
    private final List<Session> sessions;
    private final List<KeyHistory> keys;
    private final Set<KeyHistory> beingWritten = new HashSet<>();
    private int inFlight;

    /** Of the eight in twenty operations that write. */
    int deletes = 1;

    Race(long seed) throws IOException {
      this(seed, REGION_BYTES, keys().limit(4500));
    }

    Race(long seed, long regionBytes, Stream<byte[]> names) throws IOException {
      this(
          seed,
          regionBytes,
          names,
          new ScheduleSettings(
              ScheduleSettings.Policy.AUTO,
              Duration.ofMillis(2),
              seed % 2 == 0 ? 3 : ScheduleSettings.ADAPTIVE));
    }

    Race(long seed, long regionBytes, Stream<byte[]> names, ScheduleSettings schedule)
        throws IOException {
      keys = names.map(KeyHistory::new).toList();
      node = new SeededNode(seed, regionBytes, 1 + (int) (seed % 3), schedule);
      if (schedule.policy() == ScheduleSettings.Policy.DATAGRAMS) {
        node.wire.carryDatagrams(0.02);
      }
      random = new SplittableRandom(seed);
      sessions = Stream.generate(node::connect).limit(5).toList();
    }

    long load() {
      long bytes = 0;
      for (KeyHistory key : keys) {
        bytes += put(key, 0);
        for (node.settle(); inFlight > 0; node.settle()) {
          node.wire.advance(1_000_000);
        }
      }
      return bytes;
    }

    void run(int steps) {
      for (int step = 0; step < steps; step++) {
        if (inFlight < 10) {
          begin(keys.get(random.nextInt(random.nextInt(4) == 0 ? keys.size() : HOT_KEYS)));
        }
        node.wire.advance(random.nextInt(100_000));
        node.step();
      }
    }

    long oneSidedGets() {
      return sessions.stream().mapToLong(session -> session.counters().oneSidedGets()).sum();
    }

    private void begin(KeyHistory key) {
      int choice = random.nextInt(20);
      if (choice < 12 || beingWritten.contains(key)) {
        int floor = key.beginRead(node.nowMs());
        submit(
            call(done -> key.endRead(floor, valueOf(done), node.nowMs()))
                .get(ByteBuffer.wrap(key.key)));
      } else if (choice < 12 + deletes) {
        key.beginDelete();
        submit(write(key, 0).prepare(Operation.DELETE, Request.ANY_VERSION, 0).key(key.key));
      } else {
        put(key, choice < 15 ? 1 + random.nextInt(20) : 0);
      }
    }

    private int put(KeyHistory key, long ttlMs) {
      byte[] value = key.beginPut(SIZES[random.nextInt(SIZES.length)], ttlMs, node.nowMs());
      submit(write(key, ttlMs).put(ByteBuffer.wrap(key.key), ByteBuffer.wrap(value), ttlMs));
      return value.length;
    }

    private Call write(KeyHistory key, long ttlMs) {
      beingWritten.add(key);
      return call(
          done -> {
            key.acknowledge(ttlMs, node.nowMs());
            beingWritten.remove(key);
          });
    }

    private Call call(Call.Listener listener) {
      return new Call(
          done -> {
            inFlight--;
            assertNull(done.failure());
            listener.onDone(done);
          });
    }

    private void submit(Call call) {
      inFlight++;
      sessions.get(random.nextInt(sessions.size())).submit(call);
    }

    private static byte[] valueOf(Call call) {
      return call.found()
          ? Rig.copy(call.valueBuffer(), call.valueOffset(), call.valueLength())
          : null;
    }

    @Override
    public void close() {
      node.close();
    }
  }
}
