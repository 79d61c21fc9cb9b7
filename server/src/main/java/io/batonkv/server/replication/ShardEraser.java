package io.batonkv.server.replication;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.batonkv.protocol.wire.Item;
import io.batonkv.protocol.wire.Limits;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.server.engine.Replica;
import io.batonkv.server.engine.WorkerState;
import io.batonkv.server.log.KeyChange;
import io.batonkv.server.log.ShardNote;
import io.batonkv.server.table.TableWalk;
import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.Timer;
import java.nio.ByteBuffer;
import java.util.BitSet;
import org.jspecify.annotations.Nullable;

/**
 * Empties shards that the node no longer holds. A shard is first marked incomplete in the log, so
 * one that is half wiped at a crash is never taken for a copy. Its entries then go as logged
 * deletes, a few in each pass, and one walk of the table serves many shards.
 */
final class ShardEraser {
  private static final int ENTRIES_PER_STEP = 128;
  private static final long BLOCKED_NS = MILLISECONDS.toNanos(1);
  private static final ByteBuffer EMPTY = ByteBuffer.allocate(0);

  private final Loop loop;
  private final Replica replica;
  private final WorkerState contents;
  private final Timer timer = new Timer(this::step);
  private final BitSet wanted = new BitSet(Shards.COUNT);
  private final BitSet walking = new BitSet(Shards.COUNT);
  private final ShardNote note = ShardNote.blank();
  private final KeyChange delete = new KeyChange();
  private final ByteBuffer deleteBytes =
      ByteBuffer.allocate(KeyChange.bytesFor(Limits.MAX_KEY_BYTES, 0)).order(LITTLE_ENDIAN);
  private @Nullable TableWalk walk;

  ShardEraser(Loop loop, Replica replica) {
    this.loop = loop;
    this.replica = replica;
    contents = replica.contents();
  }

  private boolean isEmpty(int shard) {
    return contents.epoch(shard) == 0 && !contents.log(shard).isPartial();
  }

  /** No other record of the shard may be logged until it is empty, or the wipe is cancelled. */
  void wipe(int shard) {
    if (!isEmpty(shard) && !wanted.get(shard)) {
      wanted.set(shard);
      markIncomplete(shard);
      resume();
    }
  }

  void cancel(int shard) {
    wanted.clear(shard);
    walking.clear(shard);
  }

  /** Some deletes were not logged, so the walk must begin again, at the next {@link #resume}. */
  void onRefused() {
    walk = null;
    walking.clear();
    loop.cancel(timer);
  }

  void resume() {
    if (!wanted.isEmpty() && !timer.isScheduled()) {
      loop.schedule(timer, loop.nowNs() + 1);
    }
  }

  void stop() {
    wanted.clear();
    onRefused();
  }

  private void markIncomplete(int shard) {
    replica.follow(note.position(shard, ShardNote.INCOMPLETE, 0, 0, 0));
  }

  private void step() {
    if (walk == null) {
      begin();
    }
    for (int i = 0; i < ENTRIES_PER_STEP && walk != null && replica.hasRoom(); i++) {
      TableWalk.Step step = walk.next();
      if (step == TableWalk.Step.ENTRY) {
        deleteIfWanted(walk.keyHash(), walk.key());
      } else if (step == TableWalk.Step.END) {
        finish();
        return;
      }
    }
    if (!wanted.isEmpty()) {
      loop.schedule(timer, loop.nowNs() + (walk != null && replica.hasRoom() ? 1 : BLOCKED_NS));
    }
  }

  /** Takes the shards of which the table has all, so that nothing is added behind the walk. */
  private void begin() {
    for (int shard = wanted.nextSetBit(0); shard >= 0; shard = wanted.nextSetBit(shard + 1)) {
      if (contents.epoch(shard) != ShardNote.INCOMPLETE) {
        markIncomplete(shard);
      } else if (replica.isSettled(shard)) {
        walking.set(shard);
      }
    }
    walk = walking.isEmpty() ? null : contents.table().walk();
  }

  private void deleteIfWanted(long keyHash, Item key) {
    if (walking.get(Shards.of(keyHash))) {
      delete
          .encode(deleteBytes, 0, KeyChange.Kind.DELETE, key.value(EMPTY, 0, 0).stamp(0, 0))
          .unordered();
      replica.follow(delete, keyHash);
    }
  }

  private void finish() {
    // If the log refuses a record, no shard is left walking, and all are still wanted.
    for (int shard = walking.nextSetBit(0); shard >= 0; shard = walking.nextSetBit(shard + 1)) {
      replica.follow(note.position(shard, 0, 0, 0, 0));
    }

    if (walk != null) {
      wanted.andNot(walking);
      walking.clear();
      walk = null;
      resume();
    }
  }
}
