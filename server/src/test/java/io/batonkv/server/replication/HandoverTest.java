package io.batonkv.server.replication;

import static org.junit.jupiter.api.Assertions.assertEquals;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.Member;
import io.batonkv.protocol.map.Placement;
import io.batonkv.protocol.map.ShardCopy;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.server.engine.Capacity;
import io.batonkv.server.engine.Store;
import io.batonkv.server.engine.StoreSettings;
import io.batonkv.server.engine.WorkerCounters;
import io.batonkv.server.engine.WorkerState;
import io.batonkv.server.log.Log;
import io.batonkv.server.table.Tables;
import io.batonkv.transport.link.Loop;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

final class HandoverTest {
  private static final long SELF = 1;
  private static final long SUCCESSOR = 2;

  @AutoClose final WorkerState contents = new WorkerState(Tables.create());
  private final List<ShardReport> reports = new ArrayList<>();

  @Test
  void aPrimaryThatHasServedHandsOverAtOnce() {
    applyHandoverIn(ClusterMap.FIRST_VERSION);
    assertEquals(List.of(SUCCESSOR), reports.stream().map(ShardReport::handTo).distinct().toList());
  }

  @Test
  void aNewPrimaryHandsOverOnlyOnceItsSuccessorIsLevel() {
    applyHandoverIn(2);
    assertEquals(List.of(), reports);
  }

  /** The store has been serving the first epoch, and the successor never answers. */
  private void applyHandoverIn(long epoch) {
    Loop loop = new Loop(() -> 0);
    StoreSettings settings = new StoreSettings(1, new Capacity(1 << 16), 1, () -> 1);
    Store store = new Store(loop, 0, contents, Log.NONE, settings, new WorkerCounters());
    List<ShardCopy> copies =
        List.of(
            new ShardCopy(SELF, ShardCopy.State.IN_SYNC),
            new ShardCopy(SUCCESSOR, ShardCopy.State.IN_SYNC));
    List<Placement> shards =
        Collections.nCopies(Shards.COUNT, new Placement(epoch, 2, SELF, SUCCESSOR, 1, copies));
    List<Member> members =
        Stream.of(SELF, SUCCESSOR)
            .map(id -> new Member(id, "node:1", "", 1, 1, id, 0, Member.State.UP, false, false))
            .toList();
    new Replicator(
            loop,
            store.replica(),
            new ReplicationSettings(SELF, 0, 1, 1, 1, 1),
            (member, worker) -> CompletableFuture::new,
            reports::addAll)
        .applyMap(new ClusterMap(1, 2, 0, 0, 2, 1, members, shards));
  }
}
