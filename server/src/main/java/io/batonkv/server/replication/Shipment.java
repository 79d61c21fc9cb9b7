package io.batonkv.server.replication;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.batonkv.client.internal.region.Item;
import io.batonkv.client.internal.wire.Hash;
import io.batonkv.client.internal.wire.Shards;
import io.batonkv.client.internal.wire.Status;
import io.batonkv.server.log.Change;
import io.batonkv.server.log.LogRecord;
import io.batonkv.server.log.Note;
import io.batonkv.server.store.Contents;
import io.batonkv.server.store.Copies;
import io.batonkv.server.store.Replica;
import io.batonkv.server.store.Results;
import io.batonkv.server.table.Table;
import io.batonkv.server.table.Walk;
import io.batonkv.transport.loop.Loop;
import io.batonkv.transport.loop.Timer;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Copies whole shards to backups that are empty, all in one walk of the table and at a bounded
 * rate. Each entry is sent right behind the committed changes of its shard, so it is never older or
 * newer than the stream around it.
 */
final class Shipment {
  private static final int STEP_BYTES = 16 << 10;
  private static final int IDLE_STEP_BYTES = 64;
  private static final long BLOCKED_NS = MILLISECONDS.toNanos(1);
  private static final ByteBuffer EMPTY = ByteBuffer.allocate(0);

  private final Loop loop;
  private final Replica replica;
  private final Table table;
  private final long bytesPerSecond;
  private final IntConsumer touch;
  private final Timer timer = new Timer(this::step);
  private final List<Backup> backups = new ArrayList<>();
  private final BitSet shards = new BitSet(Shards.COUNT);
  private final Note note = Note.blank();
  private final Change change = new Change();
  private final Item item = new Item();
  private @Nullable Walk walk;
  private Results.@Nullable Cursor results;
  private long stepBytes;

  Shipment(Loop loop, Replica replica, long bytesPerSecond, IntConsumer touch) {
    this.loop = loop;
    this.replica = replica;
    this.bytesPerSecond = bytesPerSecond;
    this.touch = touch;
    table = replica.contents().table();
  }

  boolean isUnderWay() {
    return walk != null;
  }

  /** Each one's backlog must hold what follows the changes that the table has. */
  void begin(List<Backup> wiped) {
    backups.addAll(wiped);
    for (Backup backup : wiped) {
      shards.set(backup.shard);
      backup.beginCopy(replica.applied(backup.shard), note);
    }
    walk = table.walk();
    results = replica.contents().results().cursor();
    loop.schedule(timer, loop.nowNs() + 1);
  }

  void stop() {
    loop.cancel(timer);
    backups.clear();
    shards.clear();
    walk = null;
    results = null;
  }

  private void step() {
    backups.removeIf(backup -> !goesOn(backup));
    if (backups.isEmpty()) {
      stop();
      return;
    }
    if (!backups.stream().allMatch(backup -> backup.outlet.isWritable())) {
      loop.schedule(timer, loop.nowNs() + BLOCKED_NS);
      return;
    }
    stepBytes = 0;
    for (long looked = 0; stepBytes + looked < STEP_BYTES; looked += IDLE_STEP_BYTES) {
      Walk.Step step = requireNonNull(walk).next();
      if (step == Walk.Step.ENTRY) {
        sendEntry(walk);
      } else if (step == Walk.Step.END && !requireNonNull(results).step(this::sendResult)) {
        finish();
        return;
      }
    }
    loop.schedule(timer, loop.nowNs() + 1 + SECONDS.toNanos(stepBytes) / bytesPerSecond);
  }

  private boolean goesOn(Backup backup) {
    if (backup.phase() == Backup.Phase.COPYING && backup.outlet.lackOfRoom(1, 0) != Copies.ROOM) {
      backup.startOver();
      touch.accept(backup.shard);
    }
    return backup.phase() == Backup.Phase.COPYING;
  }

  private void sendEntry(Walk from) {
    int shard = Shards.of(Hash.ofKey(from.key(), from.keyOffset(), from.keyLength()));
    if (!shards.get(shard)) {
      return;
    }
    int bytes = Change.bytesFor(from.keyLength(), table.valueLength());
    item.key(from.key(), from.keyOffset(), from.keyLength())
        .value(EMPTY, 0, 0)
        .stamp(table.version(), table.expiresAtMs());
    ByteBuffer room = loop.buffers().take(bytes);
    table.copyValue(room, change.encode(room, false, item).unordered().bytes());
    change.wrap(room, 0, bytes);
    send(shard, Message.CHANGE, change);
    change.release();
    loop.buffers().release(room);
  }

  /** Only writes that were done: a refusal is known to this primary alone, and ends with it. */
  private void sendResult(long writer, long sequence, int shard, Status status, long number) {
    if (shards.get(shard) && status == Status.OK) {
      send(shard, Message.NOTE, note.result(shard, writer, sequence, number));
    }
  }

  private void send(int shard, Message message, LogRecord record) {
    for (int i = 0; i < backups.size(); i++) {
      Backup backup = backups.get(i);
      if (backup.shard == shard) {
        backup.stream(replica.applied(shard), true);
        backup.send(message, record);
        stepBytes += record.bytes();
      }
    }
  }

  private void finish() {
    Contents contents = replica.contents();
    for (Backup backup : backups) {
      backup.stream(replica.applied(backup.shard), true);
      backup.endCopy(contents.lastVersion(), contents.results().forgotten(), note);
      touch.accept(backup.shard);
    }
    stop();
  }
}
