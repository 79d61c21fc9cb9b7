package io.batonkv.server.replication;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.batonkv.protocol.region.Item;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.protocol.wire.Status;
import io.batonkv.server.engine.Replica;
import io.batonkv.server.engine.ReplicationHooks;
import io.batonkv.server.engine.RetryTable;
import io.batonkv.server.engine.WorkerState;
import io.batonkv.server.log.Change;
import io.batonkv.server.log.LogRecord;
import io.batonkv.server.log.ShardNote;
import io.batonkv.server.table.Table;
import io.batonkv.server.table.TableWalk;
import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.Timer;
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
final class ShardTransfer {
  private static final int STEP_BYTES = 16 << 10;
  private static final int IDLE_STEP_BYTES = 64;
  private static final long BLOCKED_NS = MILLISECONDS.toNanos(1);
  private static final ByteBuffer EMPTY = ByteBuffer.allocate(0);

  private final Loop loop;
  private final Replica replica;
  private final Table table;
  private final long bytesPerSecond;
  private final IntConsumer markDirty;
  private final Timer timer = new Timer(this::step);
  private final List<BackupProgress> backups = new ArrayList<>();
  private final BitSet shards = new BitSet(Shards.COUNT);
  private final ShardNote note = ShardNote.blank();
  private final Change change = new Change();
  private @Nullable TableWalk walk;
  private RetryTable.@Nullable Cursor results;
  private long stepBytes;

  ShardTransfer(Loop loop, Replica replica, long bytesPerSecond, IntConsumer markDirty) {
    this.loop = loop;
    this.replica = replica;
    this.bytesPerSecond = bytesPerSecond;
    this.markDirty = markDirty;
    table = replica.contents().table();
  }

  boolean isUnderWay() {
    return walk != null;
  }

  /** The backlog of each shard must hold what follows the changes that the table has. */
  void begin(List<BackupProgress> wiped) {
    backups.addAll(wiped);
    for (BackupProgress backup : wiped) {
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
    backups.removeIf(backup -> !isStillCopying(backup));
    if (backups.isEmpty()) {
      stop();
      return;
    }
    if (!backups.stream().allMatch(backup -> backup.stream.isWritable())) {
      loop.schedule(timer, loop.nowNs() + BLOCKED_NS);
      return;
    }
    stepBytes = 0;
    for (long looked = 0; stepBytes + looked < STEP_BYTES; looked += IDLE_STEP_BYTES) {
      TableWalk.Step step = requireNonNull(walk).next();
      if (step == TableWalk.Step.ENTRY) {
        sendEntry(walk);
      } else if (step == TableWalk.Step.END && !requireNonNull(results).step(this::sendResult)) {
        finish();
        return;
      }
    }
    loop.schedule(timer, loop.nowNs() + 1 + SECONDS.toNanos(stepBytes) / bytesPerSecond);
  }

  private boolean isStillCopying(BackupProgress backup) {
    if (backup.phase() == BackupProgress.Phase.COPYING
        && backup.stream.lackOfRoom(1, 0) != ReplicationHooks.ROOM) {
      backup.startOver();
      markDirty.accept(backup.shard);
    }
    return backup.phase() == BackupProgress.Phase.COPYING;
  }

  private void sendEntry(TableWalk from) {
    int shard = Shards.of(from.keyHash());
    if (!shards.get(shard)) {
      return;
    }
    int bytes = Change.bytesFor(from.key().keyLength(), table.valueLength());
    Item item = from.key().value(EMPTY, 0, 0).stamp(table.version(), table.expiresAtMs());
    ByteBuffer buffer = loop.buffers().take(bytes);
    table.copyValue(buffer, change.encode(buffer, 0, false, item).unordered().bytes());
    change.wrap(buffer, 0, bytes);
    send(shard, ReplicationMessage.CHANGE, change);
    change.release();
    loop.buffers().release(buffer);
  }

  /**
   * Sends the results of successful writes only. A refusal is not logged, so no backup knows of
   * one.
   */
  private void sendResult(long writer, long sequence, int shard, Status status, long number) {
    if (shards.get(shard) && status == Status.OK) {
      send(shard, ReplicationMessage.NOTE, note.result(shard, writer, sequence, number));
    }
  }

  private void send(int shard, ReplicationMessage message, LogRecord record) {
    for (int i = 0; i < backups.size(); i++) {
      BackupProgress backup = backups.get(i);
      if (backup.shard == shard) {
        backup.sendChanges(replica.applied(shard), true);
        backup.send(message, record);
        stepBytes += record.bytes();
      }
    }
  }

  private void finish() {
    WorkerState contents = replica.contents();
    for (BackupProgress backup : backups) {
      backup.sendChanges(replica.applied(backup.shard), true);
      backup.endCopy(contents.lastVersion(), contents.results().forgotten(), note);
      markDirty.accept(backup.shard);
    }
    stop();
  }
}
