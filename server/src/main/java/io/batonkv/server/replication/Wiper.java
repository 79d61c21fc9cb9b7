package io.batonkv.server.replication;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.batonkv.client.internal.region.Item;
import io.batonkv.client.internal.wire.Limits;
import io.batonkv.client.internal.wire.Shards;
import io.batonkv.server.log.Change;
import io.batonkv.server.log.Note;
import io.batonkv.server.store.Contents;
import io.batonkv.server.store.Replica;
import io.batonkv.server.table.Walk;
import io.batonkv.transport.loop.Loop;
import io.batonkv.transport.loop.Timer;
import java.nio.ByteBuffer;
import java.util.BitSet;
import org.jspecify.annotations.Nullable;

/**
 * Empties shards that the node no longer holds, or is to be sent afresh. A shard is first marked
 * incomplete in the log, so one that is half wiped at a crash is never taken for a copy. Its
 * entries then go as logged deletes, a few in each pass, and one walk of the table serves many
 * shards.
 */
final class Wiper {
  private static final int ENTRIES_PER_STEP = 128;
  private static final long BLOCKED_NS = MILLISECONDS.toNanos(1);
  private static final ByteBuffer EMPTY = ByteBuffer.allocate(0);

  private final Loop loop;
  private final Replica replica;
  private final Contents contents;
  private final Timer timer = new Timer(this::step);
  private final BitSet wanted = new BitSet(Shards.COUNT);
  private final BitSet walking = new BitSet(Shards.COUNT);
  private final Note note = Note.blank();
  private final Change delete = new Change();
  private final Item item = new Item();
  private final ByteBuffer deleteBytes =
      ByteBuffer.allocate(Change.bytesFor(Limits.MAX_KEY_BYTES, 0)).order(LITTLE_ENDIAN);
  private @Nullable Walk walk;

  Wiper(Loop loop, Replica replica) {
    this.loop = loop;
    this.replica = replica;
    contents = replica.contents();
  }

  boolean isEmpty(int shard) {
    return contents.epoch(shard) == 0 && contents.index(shard) == 0;
  }

  /** No other record of the shard may be logged until it is empty, or this is called off. */
  void wipe(int shard) {
    if (!isEmpty(shard) && !wanted.get(shard)) {
      wanted.set(shard);
      markIncomplete(shard);
      resume();
    }
  }

  void callOff(int shard) {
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
    replica.follow(note.position(shard, Note.INCOMPLETE, 0, 0, 0));
  }

  private void step() {
    if (walk == null) {
      begin();
    }
    for (int i = 0; i < ENTRIES_PER_STEP && walk != null && replica.hasRoom(); i++) {
      Walk.Step step = walk.next();
      if (step == Walk.Step.ENTRY) {
        deleteIfWanted(item.key(walk.key(), walk.keyOffset(), walk.keyLength()));
      } else if (step == Walk.Step.END) {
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
      if (contents.epoch(shard) != Note.INCOMPLETE) {
        markIncomplete(shard);
      } else if (replica.isSettled(shard)) {
        walking.set(shard);
      }
    }
    walk = walking.isEmpty() ? null : contents.table().walk();
  }

  private void deleteIfWanted(Item key) {
    long keyHash = key.keyHash();
    if (walking.get(Shards.of(keyHash))) {
      delete.encode(deleteBytes, true, key.value(EMPTY, 0, 0).stamp(0, 0)).unordered();
      replica.follow(delete, keyHash);
    }
  }

  private void finish() {
    walking.stream().forEach(shard -> replica.follow(note.position(shard, 0, 0, 0, 0)));
    // If the log refuses this batch, no shard is left walking, and all are still wanted.
    replica.flush();
    if (walk != null) {
      wanted.andNot(walking);
      walking.clear();
      walk = null;
      resume();
    }
  }
}
