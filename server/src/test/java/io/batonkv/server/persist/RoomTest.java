package io.batonkv.server.persist;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.client.BatonClient;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.protocol.wire.Status;
import io.batonkv.server.engine.Refusal;
import io.batonkv.server.engine.ReplicationHooks;
import io.batonkv.server.log.Fsync;
import io.batonkv.server.log.SimulatedDisk;
import io.batonkv.server.serve.Node;
import io.batonkv.server.serve.NodeSettings;
import io.batonkv.server.simulation.CapturedLog;
import io.batonkv.server.simulation.SimulatedCommand;
import io.batonkv.server.simulation.SimulatedNode;
import io.batonkv.server.simulation.VirtualClock;
import java.io.IOException;
import java.time.Duration;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A store or a disk that is full, and then has room again. */
final class RoomTest {
  private static final int MAX_DATA = 100_000;
  private static final String VALUE = "v".repeat(900);

  @AutoClose final CapturedLog log = new CapturedLog();
  private final SimulatedDisk disk = new SimulatedDisk(0, Disks.BYTES);
  private final VirtualClock clock = new VirtualClock();
  private SimulatedNode node;

  @AfterEach
  void closeNode() {
    if (node != null) {
      node.close();
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1})
  void aWriteGetsTheRoomOfEntriesThatHaveExpiredOnAnyWorker(int worker) throws IOException {
    serve(2, MAX_DATA);
    Iterator<SimulatedCommand> puts = putsFor(0).map(put -> put.expiringIn(60_000)).iterator();
    while (node.call(puts.next()).status() == Status.OK) {}
    // No timer has run since, so no sweeper knows of it.
    clock.setWallMs(clock.wallMs() + 60_001);

    String key = putsFor(worker).skip(1000).findFirst().orElseThrow().key();
    long startNs = clock.nowNs();
    assertEquals(
        Status.OK, node.call(SimulatedCommand.put(key, "v".repeat(MAX_DATA - 100))).status());
    assertTrue(clock.nowNs() - startNs < MILLISECONDS.toNanos(10));
  }

  @Test
  void aWriteThatCannotFitIsRefusedThoughEntriesGoOnExpiring() throws IOException {
    serve(2, MAX_DATA);
    IntStream.range(1, 500)
        .forEach(i -> node.call(SimulatedCommand.put("key" + i, "v").expiringIn(i)));
    node.runFor(MILLISECONDS.toNanos(10));

    long startNs = clock.nowNs();
    assertEquals(
        Status.FULL, node.call(SimulatedCommand.put("large", "v".repeat(MAX_DATA))).status());
    assertTrue(clock.nowNs() - startNs < MILLISECONDS.toNanos(10));
  }

  @Test
  void aWriteWaitsToHearThatAnotherCopyHasSweptToo() throws IOException {
    serve(1, MAX_DATA);
    node.call(put(0).expiringIn(10));
    node.runFor(MILLISECONDS.toNanos(110));
    assertEquals(Map.of(), node.values());
    attachCopyThatIsFullFor(MILLISECONDS.toNanos(100));
    assertEquals(Status.OK, node.call(put(1)).status());

    node.runFor(SECONDS.toNanos(1));
    attachCopyThatIsFullFor(SECONDS.toNanos(60));
    assertEquals(Status.FULL, node.call(put(2)).status());
    assertEquals(Refusal.Cause.COPY, node.capacity().refusal().orElseThrow().cause());
  }

  @Test
  void expiredEntriesThatNoPrimaryDeletesDelayOnlyOneRefusal() throws IOException {
    serve(2, MAX_DATA);
    SimulatedCommand stuck = put(-1).expiringIn(1000);
    node.call(stuck);
    fill();
    node.onOwnerOf(stuck, store -> store.replica().close(Shards.of(stuck.keyHash())));
    node.runFor(SECONDS.toNanos(2));

    for (long mostMs : List.of(2100, 0)) {
      long startNs = clock.nowNs();
      assertEquals(Status.FULL, node.call(put(999)).status());
      assertTrue(clock.nowNs() - startNs <= MILLISECONDS.toNanos(mostMs));
      // Writes that fit, on both workers, are no sign that the stuck entry will go.
      for (int i = 0; i < 8; i++) {
        node.call(SimulatedCommand.put("key" + (1000 + i), ""));
        node.call(put(i));
      }
    }
  }

  @Test
  void aFullStoreWarnsOnceAndSaysWhenItHasRoom() throws IOException {
    serve(2, MAX_DATA);
    int count = fill();
    IntStream.range(count, count + 50).forEach(i -> node.call(put(i)));
    node.runFor(SECONDS.toNanos(30));
    assertEquals(Refusal.Cause.STORE, node.capacity().refusal().orElseThrow().cause());
    assertLogsOnce("of the 100,000 bytes of --max-data");

    node.call(SimulatedCommand.delete(put(0).key()));
    node.call(SimulatedCommand.delete(put(1).key()));
    node.runFor(MILLISECONDS.toNanos(100));
    assertEquals(Optional.empty(), node.capacity().refusal());
    assertLogsOnce("there is room again");
  }

  @Test
  void aStoreThatHoversAtItsLimitDoesNotFloodTheLog() throws IOException {
    serve(1, MAX_DATA);
    int count = fill();
    for (int i = 0; i < 20; i++) {
      node.call(SimulatedCommand.delete(put(i).key()));
      node.runFor(MILLISECONDS.toNanos(200));
      assertEquals(Status.OK, node.call(put(count + i)).status());
      assertEquals(Status.FULL, node.call(put(999)).status());
    }
    assertEquals(2, log.take().lines().count());
  }

  @Test
  void aFullDiskWarnsOnceAndSaysWhenItHasRoom() throws IOException {
    serve(2, 10 * MAX_DATA);
    disk.fillLeaving(MAX_DATA);
    node.runFor(SECONDS.toNanos(1));
    fill();
    node.runFor(SECONDS.toNanos(30));
    assertEquals(Refusal.Cause.DISK, node.capacity().refusal().orElseThrow().cause());
    assertLogsOnce("bytes free; make room on that disk");

    disk.removeFiller();
    node.runFor(MILLISECONDS.toNanos(100));
    assertEquals(Optional.empty(), node.capacity().refusal());
    assertLogsOnce("there is room again");
  }

  /** The room that comes back holds a snapshot, and only the log that this trims holds the put. */
  @Test
  void theFirstPutAfterALongFullDiskIsTaken() throws IOException {
    serve(1, MAX_DATA);
    disk.observe(
        new SimulatedDisk.Observer() {
          @Override
          public void during(SimulatedDisk.Call call, String name) {
            if (name.endsWith(".log.tmp") || name.endsWith(".snapshot.tmp")) {
              disk.fillLeaving(0);
            }
          }
        });
    for (int i = 0; node.call(put(i % 10)).status() == Status.OK; i++) {}
    node.runFor(SECONDS.toNanos(50));
    assertEquals(Status.FULL, node.call(put(0)).status());

    disk.observe(new SimulatedDisk.Observer() {});
    disk.fillLeaving(30_000);
    node.runFor(MILLISECONDS.toNanos(2));
    long startNs = clock.nowNs();
    assertEquals(Status.OK, node.call(put(0)).status());
    assertTrue(clock.nowNs() - startNs < MILLISECONDS.toNanos(500));
  }

  @Test
  void aRealNodeTakesALargeValueTheMomentThatItsKeysHaveExpired() throws Exception {
    NodeSettings settings =
        NodeSettings.builder().port(0).fabrics(List.of("tcp")).workers(2).maxData(1 << 20).build();
    try (Node real = Node.start(settings);
        BatonClient client =
            BatonClient.builder().nodes("127.0.0.1:" + real.port()).fabric("tcp").connect()) {
      for (int round = 0; round < 5; round++) {
        byte[] large = {(byte) round};
        for (int i = 0; i < 8; i++) {
          client.put(new byte[] {-1, (byte) i}, new byte[100_000], Duration.ofMillis(10));
        }
        Thread.sleep(12);
        client.put(large, new byte[1_000_000]);
        assertTrue(client.delete(large));
      }
    }
  }

  private void serve(int workers, long maxData) throws IOException {
    node =
        new SimulatedNode(
            disk, new SimulatedNode.Settings(workers, maxData, Fsync.ALWAYS, 1 << 20), clock, 1);
    node.serve();
    node.runFor(0);
  }

  private void attachCopyThatIsFullFor(long ns) {
    long untilNs = clock.nowNs() + ns;
    ReplicationHooks copies =
        new ReplicationHooks() {
          @Override
          public long lackOfRoom(int shard, long growth, int bytes) {
            return clock.nowNs() < untilNs ? MAX_DATA : ROOM;
          }

          @Override
          public long roomLagNs() {
            return MILLISECONDS.toNanos(200);
          }
        };
    node.onOwnerOf(put(0), store -> store.replica().attach(copies));
  }

  /** Returns how many puts were taken. */
  private int fill() {
    int count = 0;
    while (node.call(put(count)).status() == Status.OK) {
      count++;
    }
    return count;
  }

  private static SimulatedCommand put(int number) {
    return SimulatedCommand.put("key" + (1000 + number), VALUE);
  }

  private static Stream<SimulatedCommand> putsFor(int worker) {
    return IntStream.range(0, 9000)
        .mapToObj(RoomTest::put)
        .filter(put -> put.ownerAmong(2) == worker);
  }

  private void assertLogsOnce(String text) {
    List<String> lines = log.take().lines().toList();
    assertEquals(1, lines.size(), lines::toString);
    assertTrue(lines.get(0).contains(text), lines.get(0));
  }
}
