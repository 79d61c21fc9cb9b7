package io.batonkv.server.replication;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.Member;
import io.batonkv.protocol.map.Placement;
import io.batonkv.protocol.map.ShardCopy;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.protocol.wire.Status;
import io.batonkv.server.engine.Capacity;
import io.batonkv.server.engine.ShardLog;
import io.batonkv.server.engine.Store;
import io.batonkv.server.engine.StoreSettings;
import io.batonkv.server.engine.WorkerCounters;
import io.batonkv.server.engine.WorkerState;
import io.batonkv.server.log.Log;
import io.batonkv.server.simulation.CapturedLog;
import io.batonkv.server.simulation.SimulatedCommand;
import io.batonkv.server.table.Tables;
import io.batonkv.transport.connect.Connection;
import io.batonkv.transport.connect.Route;
import io.batonkv.transport.link.Fuzzer;
import io.batonkv.transport.link.SeededWire;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Three copies of one shard, with maps, syncs and full disks in the order that a test gives. */
final class ReplicatorTest {
  private static final long TICK_NS = MILLISECONDS.toNanos(100);
  private static final SimulatedCommand PUT = SimulatedCommand.put("key", "value");
  private static final int SHARD = Shards.of(PUT.keyHash());

  private final SeededWire wire = new SeededWire(1);
  @AutoClose final CapturedLog log = new CapturedLog();
  @AutoClose final Copy primary = new Copy(1);
  @AutoClose final Copy backup = new Copy(2);
  @AutoClose final Copy third = new Copy(3);
  private final List<Copy> all = List.of(primary, backup, third);

  @BeforeEach
  void promote() {
    apply(mapOf(2, 2, ShardCopy.State.IN_SYNC), all);
    syncUntilQuiet();
    assertTrue(primary.store.replica().isOpen(SHARD, 2));
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aWriteIsAnsweredOnceThePrimaryAndOneBackupHaveSyncedIt(boolean primaryFirst) {
    List<Status> answers = put();
    sync(List.of(primaryFirst ? primary : backup));
    assertEquals(List.of(), answers);
    sync(List.of(primaryFirst ? backup : primary));
    assertEquals(List.of(Status.OK), answers);
  }

  /** Until then a log that ends in an epoch between the two could still win a promotion. */
  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void anEarlierEpochsWriteIsAppliedOnlyOnceAQuorumHasSyncedTheNewEpoch(boolean primaryFirst) {
    put();
    long write = primary.shardLog().index();
    apply(mapOf(4, 4, ShardCopy.State.IN_SYNC), all);
    sync(all);
    all.forEach(copy -> assertEquals(write + 1, copy.shardLog().index()));

    sync(List.of(primaryFirst ? primary : backup));
    assertEquals(write - 1, primary.shardLog().applied());
    sync(List.of(primaryFirst ? backup : primary));
    assertEquals(write + 1, primary.shardLog().applied());
  }

  @Test
  void newPrimariesWhoseDisksAreFullHandTheShardToEachCopyInTurn() {
    for (int i = 0; i < all.size(); i++) {
      Copy full = all.get(i);
      full.disk.full = true;
      apply(mapOf(full, 3 + i, 3 + i, ShardCopy.State.IN_SYNC), all);
      assertEquals(
          List.of(all.get((i + 1) % all.size()).id),
          full.reports.stream().map(ShardReport::handTo).toList());
    }
  }

  @Test
  void aLoneWriteCostsEachCopyOneWriteToItsLogAndEachBackupOneMessageEachWay() {
    List<Long> ends = all.stream().map(copy -> copy.disk.end).toList();
    all.forEach(copy -> copy.disk.writes = 0);
    List<SeededWire.End> links =
        List.of(backup.callersEnd, backup.ownEnd, third.callersEnd, third.ownEnd);
    links.forEach(end -> end.messagesSent = 0);
    List<Status> answers = put();
    sync(all);
    assertEquals(List.of(Status.OK), answers);
    links.forEach(end -> assertEquals(1, end.messagesSent));
    for (int i = 0; i < all.size(); i++) {
      assertEquals(1, all.get(i).disk.writes);
      assertTrue(all.get(i).disk.end - ends.get(i) <= 100, "the bytes that were logged");
    }
  }

  /** A map that it has skipped may have it erase the copy. */
  @Test
  void aBackupIsNotReportedAsCaughtUpUntilItHasTheShardsRevision() {
    ClusterMap map = mapOf(2, 4, ShardCopy.State.JOINING);
    apply(map, List.of(primary, backup));
    syncUntilQuiet();
    assertEquals(List.of(), primary.reports);

    apply(map, List.of(third));
    syncUntilQuiet();
    assertEquals(
        List.of(List.of(third.id)), primary.reports.stream().map(ShardReport::caughtUp).toList());
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aBackupsAnswerForAnEarlierRevisionDoesNotCountForALaterOne(boolean late) {
    apply(mapOf(2, 3, ShardCopy.State.JOINING), all);
    sync(late ? List.of() : all);
    third.callersEnd.freeze(true);
    apply(mapOf(2, 5, ShardCopy.State.JOINING), List.of(primary));
    sync(all);
    assertEquals(List.of(), primary.reports);
  }

  private List<Status> put() {
    List<Status> answers = new ArrayList<>();
    PUT.execute(primary.store, 2, answer -> answers.add(answer.status()));
    settle();
    return answers;
  }

  private void apply(ClusterMap map, List<Copy> copies) {
    copies.forEach(copy -> copy.replicator.applyMap(map));
    settle();
  }

  private void syncUntilQuiet() {
    for (int tick = 0; tick < 5; tick++) {
      wire.advance(TICK_NS);
      sync(all);
    }
  }

  private void sync(List<Copy> copies) {
    copies.forEach(copy -> copy.disk.synced = copy.disk.end);
    settle();
  }

  private void settle() {
    do {
      wire.settle();
    } while (all.stream().mapToInt(copy -> copy.store.poll() + copy.replicator.poll()).sum() > 0);
  }

  private ClusterMap mapOf(long epoch, long revision, ShardCopy.State third) {
    return mapOf(primary, epoch, revision, third);
  }

  /** The other shards are on a node that takes no part. */
  private static ClusterMap mapOf(Copy leader, long epoch, long revision, ShardCopy.State third) {
    List<ShardCopy> elsewhere = List.of(new ShardCopy(4, ShardCopy.State.IN_SYNC));
    List<Placement> shards =
        new ArrayList<>(
            Collections.nCopies(Shards.COUNT, new Placement(2, 2, 4, Member.NONE, 1, elsewhere)));
    List<ShardCopy> copies =
        List.of(
            new ShardCopy(1, ShardCopy.State.IN_SYNC),
            new ShardCopy(2, ShardCopy.State.IN_SYNC),
            new ShardCopy(3, third));
    shards.set(SHARD, new Placement(epoch, revision, leader.id, Member.NONE, 2, copies));
    List<Member> members =
        LongStream.rangeClosed(1, 4)
            .mapToObj(
                id ->
                    new Member(
                        id, "node:1", "", 1, TICK_NS, id, 0, Member.State.UP, false, false, false))
            .toList();
    return new ClusterMap(1, revision, 0, 0, 3, 2, members, shards);
  }

  private final class Copy implements AutoCloseable {
    final long id;
    final ManualLog disk = new ManualLog();
    final Store store;
    final Replicator replicator;
    List<ShardReport> reports = List.of();
    SeededWire.End callersEnd;
    SeededWire.End ownEnd;

    Copy(long id) {
      this.id = id;
      store =
          new Store(
              wire.loop,
              0,
              new WorkerState(Tables.create()),
              disk,
              new StoreSettings(1, new Capacity(1 << 20), TICK_NS, () -> 1),
              new WorkerCounters());
      replicator =
          new Replicator(
              wire.loop,
              store.replica(),
              new ReplicationSettings(id, 0, 1, TICK_NS, 1 << 20, 1 << 20),
              (member, worker) -> () -> all.get((int) member.id() - 1).accept(),
              latest -> reports = latest);
      replicator.resignAll();
    }

    ShardLog shardLog() {
      return store.replica().log(SHARD);
    }

    CompletableFuture<Connection> accept() {
      SeededWire.End[] link = wire.connect();
      callersEnd = link[0];
      ownEnd = link[1];
      replicator.accept(ownEnd);
      return CompletableFuture.completedFuture(
          new Connection(link[0], new Route("", "", "", true), Fuzzer.buffer(0)));
    }

    @Override
    public void close() {
      store.replica().contents().close();
    }
  }

  /** It keeps nothing, and syncs only when the test says so. */
  private static final class ManualLog implements Log {
    long end;
    long synced;
    int writes;
    boolean full;

    @Override
    public boolean hasRoomFor(int bytes) {
      return !full;
    }

    @Override
    public boolean isMakingRoom() {
      return false;
    }

    @Override
    public String whyNoRoomFor(long bytes) {
      return full ? "the disk is full" : null;
    }

    @Override
    public long room() {
      return full ? 0 : Long.MAX_VALUE;
    }

    @Override
    public boolean write(ByteBuffer frames, int from, int to) {
      writes++;
      end += full ? 0 : to - from;
      return !full;
    }

    @Override
    public long end() {
      return end;
    }

    @Override
    public long committed() {
      return synced;
    }

    @Override
    public void sync() {}

    @Override
    public long durable() {
      return synced;
    }
  }
}
