package io.batonkv.server.replication;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.Member;
import io.batonkv.protocol.map.Placement;
import io.batonkv.protocol.map.ShardCopy;
import io.batonkv.protocol.map.VotingSet;
import io.batonkv.protocol.wire.Item;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.protocol.wire.Status;
import io.batonkv.server.engine.Capacity;
import io.batonkv.server.engine.Store;
import io.batonkv.server.engine.StoreSettings;
import io.batonkv.server.engine.WorkerCounters;
import io.batonkv.server.engine.WorkerState;
import io.batonkv.server.log.Log;
import io.batonkv.server.simulation.CapturedLog;
import io.batonkv.server.simulation.SimulatedCommand;
import io.batonkv.server.table.Tables;
import io.batonkv.transport.connect.Connection;
import io.batonkv.transport.connect.Connector;
import io.batonkv.transport.connect.Route;
import io.batonkv.transport.link.Fuzzer;
import io.batonkv.transport.link.SeededWire;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** A primary and a backup that keep no log, and share one shard of many ranges. */
final class MergeTest {
  private static final long PRIMARY = 1;
  private static final long BACKUP = 2;
  private static final int SHARD = 0;
  private static final int VALUE_BYTES = 300;
  private static final long COPY_BYTES_PER_SECOND = 1 << 20;
  private static final long TICK_NS = MILLISECONDS.toNanos(100);
  private static final List<String> KEYS =
      IntStream.iterate(0, i -> i + 1)
          .mapToObj(i -> "key" + i)
          .filter(key -> Shards.of(SimulatedCommand.get(key).keyHash()) == SHARD)
          .limit(900)
          .toList();

  private final SeededWire wire = new SeededWire(1);
  @AutoClose final CapturedLog log = new CapturedLog();
  @AutoClose final WorkerState source = new WorkerState(Tables.create());
  @AutoClose final WorkerState target = new WorkerState(Tables.create());

  @Test
  void aCopyKeepsItsPositionAndItsKeysUntilTheMergeHasEnded() {
    Store primary = storeOf(source);
    Store backup = storeOf(target);
    KEYS.subList(0, 600).forEach(key -> run(backup, SimulatedCommand.put(key, "old")));
    KEYS.forEach(key -> run(primary, SimulatedCommand.put(key, "new".repeat(100))));
    KEYS.subList(0, 300).forEach(key -> run(primary, SimulatedCommand.delete(key)));
    List<Replicator> replicators = connect(primary, backup);

    int stepsWhilePartial = 0;
    for (int step = 0; target.index(SHARD) == 600; step++) {
      assertTrue(step < 1000, "the merge does not end");
      assertTrue(versionsOf(target).keySet().containsAll(KEYS.subList(300, 600)));
      if (target.log(SHARD).isPartial()) {
        stepsWhilePartial++;
        run(primary, SimulatedCommand.put(KEYS.get(2 * step % 900), "newer"));
        run(primary, SimulatedCommand.delete(KEYS.get(899 - step)));
      }
      replicators.forEach(Replicator::poll);
      wire.advance(MILLISECONDS.toNanos(10));
      wire.settle();
    }
    wire.advance(TICK_NS);
    wire.settle();

    assertTrue(stepsWhilePartial > 3, stepsWhilePartial + " steps");
    assertEquals(source.log(SHARD).toString(), target.log(SHARD).toString());
    assertEquals(versionsOf(source), versionsOf(target));
  }

  @Test
  void aMergeKeepsToItsRateWhileThePrimaryAnswersWrites() {
    Store primary = storeOf(source);
    KEYS.forEach(key -> run(primary, SimulatedCommand.put(key, "v".repeat(VALUE_BYTES))));
    List<Replicator> replicators = connect(primary, storeOf(target));

    int steps = 0;
    for (; target.index(SHARD) == 0; steps++) {
      assertTrue(steps < 1000, "the merge does not end");
      if (target.log(SHARD).isPartial()) {
        run(primary, SimulatedCommand.put(KEYS.get(0), "newer"));
      }
      replicators.forEach(Replicator::poll);
      wire.advance(MILLISECONDS.toNanos(10));
      wire.settle();
    }
    long bytesPerSecond = (long) KEYS.size() * VALUE_BYTES * 100 / steps;
    assertTrue(bytesPerSecond <= COPY_BYTES_PER_SECOND, bytesPerSecond + " bytes a second");
  }

  private Store storeOf(WorkerState contents) {
    StoreSettings settings = new StoreSettings(1, new Capacity(1 << 20), TICK_NS, () -> 1);
    return new Store(wire.loop, 0, contents, Log.NONE, settings, new WorkerCounters());
  }

  private static void run(Store store, SimulatedCommand command) {
    List<Status> answers = new ArrayList<>();
    command.execute(store, answer -> answers.add(answer.status()));
    store.flush();
    assertEquals(List.of(Status.OK), answers);
  }

  /** The primary founds a cluster, in which the backup's copy is to catch up. */
  private List<Replicator> connect(Store primary, Store backup) {
    List<ShardCopy> copies =
        List.of(
            new ShardCopy(PRIMARY, ShardCopy.State.IN_SYNC),
            new ShardCopy(BACKUP, ShardCopy.State.JOINING));
    VotingSet alone = new VotingSet(List.of(PRIMARY), 1);
    List<Placement> shards =
        new ArrayList<>(
            Collections.nCopies(
                Shards.COUNT, new Placement(1, 1, PRIMARY, Member.NONE, 1, copies.subList(0, 1))));
    shards.set(
        SHARD, new Placement(1, 2, PRIMARY, Member.NONE, 1, copies, alone, alone, List.of()));
    List<Member> members =
        Stream.of(PRIMARY, BACKUP)
            .map(
                id ->
                    new Member(
                        id, "node:1", "", 1, TICK_NS, id, 0, Member.State.UP, false, false, false))
            .toList();
    ClusterMap map = new ClusterMap(1, 2, 0, 0, 2, 1, members, shards);

    SeededWire.End[] link = wire.connect();
    Connection connection = new Connection(link[0], new Route("", "", "", true), Fuzzer.buffer(0));
    Replicator leading =
        replicatorOf(PRIMARY, primary, () -> CompletableFuture.completedFuture(connection));
    Replicator following = replicatorOf(BACKUP, backup, CompletableFuture::new);
    leading.applyMap(map);
    following.applyMap(map);
    following.accept(link[1]);
    return List.of(leading, following);
  }

  private Replicator replicatorOf(long node, Store store, Connector peer) {
    return new Replicator(
        wire.loop,
        store.replica(),
        new ReplicationSettings(node, 0, 1, TICK_NS, 1 << 20, COPY_BYTES_PER_SECOND),
        (member, worker) -> peer,
        reports -> {});
  }

  private static Map<String, Long> versionsOf(WorkerState contents) {
    Map<String, Long> versions = new TreeMap<>();
    for (String key : KEYS) {
      Item item = new Item().key(UTF_8.encode(key).order(LITTLE_ENDIAN), 0, key.length());
      if (contents.table().find(item.keyHash(), item)) {
        versions.put(key, contents.table().version());
      }
    }
    return versions;
  }
}
