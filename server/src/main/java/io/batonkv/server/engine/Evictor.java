package io.batonkv.server.engine;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.Member;
import io.batonkv.protocol.map.Placement;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.server.table.Table;
import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.Timer;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Deletes the least used entries of the shards that one worker leads, for the sake of each node
 * that holds a copy of them, its own included. An eviction is a delete in the log like any other.
 *
 * <p>Many workers, on many nodes, fill one node, and none asks the others. Each shard has an equal
 * <i>share</i> of the node's {@linkplain Capacity#targetBytes target}. A worker evicts while the
 * node is over its target and the worker's shards there are over their shares. The shares add up to
 * the target, so somebody always does; and the quickest worker does not empty its own shards for
 * all.
 */
final class Evictor {
  /** About 100 us of work. */
  private static final int ROUNDS_PER_PASS = 16;

  private static final long WAKE_GAP_NS = MILLISECONDS.toNanos(1);

  /** How long it waits when it finds nothing that it may delete. */
  private static final long PAUSE_NS = MILLISECONDS.toNanos(10);

  /** The same after the disk has refused its deletes. */
  private static final long DISK_PAUSE_NS = MILLISECONDS.toNanos(1000);

  /** A node with copies of this worker's shards. */
  private static final class Holder {
    final long node;

    /** Those of its shards that this worker leads. */
    final int[] shards;

    /** Their part of all that it holds. */
    final double part;

    long targetBytes = Long.MAX_VALUE;

    /** What it holds besides those shards, by its last report. */
    long otherBytes;

    Holder(long node, int[] shards, long held) {
      this.node = node;
      this.shards = shards;
      part = (double) shards.length / (double) Math.max(1, held);
    }
  }

  private final Loop loop;
  private final int worker;
  private final int workers;
  private final Table table;
  private final Capacity capacity;
  private final WritePipeline pipeline;
  private final ServingState servingState;
  private final LeastUsedKeys victims;

  /** It only ends the loop's sleep, so that {@link #poll} runs. */
  private final Timer pause = new Timer(() -> {});

  private Holder self;
  private List<Holder> backups = List.of();

  /** No backup is over its limit until {@link WritePipeline#addedBytes} has passed this. */
  private long backupsFitUntil = Long.MAX_VALUE;

  private long refusalsSeen;
  private long wokeOthersAtNs;

  Evictor(
      Loop loop,
      int worker,
      Table table,
      UsageSketch usage,
      WritePipeline pipeline,
      KeyLocks locks,
      ServingState servingState,
      StoreSettings settings) {
    this.loop = loop;
    this.worker = worker;
    this.table = table;
    this.pipeline = pipeline;
    this.servingState = servingState;
    workers = settings.workers();
    capacity = settings.capacity();
    self = new Holder(Member.NONE, ownShards().toArray(), Shards.COUNT);
    victims =
        new LeastUsedKeys(
            table,
            usage,
            settings.clockMs(),
            shard ->
                servingState.serves(shard)
                    && !servingState.hasTooFewCopies(shard)
                    && !pipeline.isBacklogged(shard),
            keyHash -> locks.isFree(keyHash) && !pipeline.isChanging(keyHash));
    servingState.setEvicts(true);
  }

  /** One member that is to refuse, even one that is down, keeps all from evicting. */
  void applyMap(ClusterMap map, long node) {
    servingState.setEvicts(map.members().stream().allMatch(Member::evicts));
    self = holder(map, node, node);
    backups =
        map.members().stream()
            .filter(member -> member.id() != node)
            .map(member -> holder(map, node, member.id()))
            .filter(backup -> backup.shards.length > 0)
            .toList();
  }

  /** Takes a backup's word of its {@link Capacity#entryBytes} and {@link Capacity#targetBytes}. */
  void onReport(long node, long entryBytes, long targetBytes) {
    for (int i = 0; i < backups.size(); i++) {
      Holder backup = backups.get(i);
      if (backup.node == node) {
        backup.targetBytes = targetBytes;
        backup.otherBytes = entryBytes - bytesOn(backup);
        backupsFitUntil = Long.MIN_VALUE;
      }
    }
  }

  /** Once in each pass of the loop. Returns whether it evicted. */
  boolean poll() {
    if (!servingState.evicts() || pause.isScheduled()) {
      return false;
    }
    long changesBefore = pipeline.changes();
    if (pipeline.refusals() > refusalsSeen) {
      refusalsSeen = pipeline.refusals();
      loop.schedule(pause, loop.nowNs() + DISK_PAUSE_NS);
      return false;
    }
    relieveSelf();
    if (pipeline.addedBytes() > backupsFitUntil) {
      relieveBackups();
    }
    return pipeline.changes() > changesBefore;
  }

  private void relieveSelf() {
    long nowNs = loop.recentNs();
    long targetBytes = capacity.targetBytes(nowNs);
    long over = capacity.entryBytes() - targetBytes;
    if (over <= 0) {
      capacity.onTargetMet();
      return;
    }
    long overShare = bytesOn(self) - (long) (self.part * (double) targetBytes);
    evict(self, Math.min(over, overShare));
    if (overShare < over && nowNs - wokeOthersAtNs >= WAKE_GAP_NS) {
      wokeOthersAtNs = nowNs;
      capacity.wakeWorkers();
    }
  }

  private void relieveBackups() {
    long leastRoom = Integer.MAX_VALUE;
    for (int i = 0; i < backups.size(); i++) {
      Holder backup = backups.get(i);
      if (backup.targetBytes != Long.MAX_VALUE) {
        long share = (long) (backup.part * (double) backup.targetBytes);
        long excess = bytesOn(backup) - Math.max(share, backup.targetBytes - backup.otherBytes);
        leastRoom = Math.min(leastRoom, evict(backup, excess) - excess);
      }
    }
    backupsFitUntil = pipeline.addedBytes() + leastRoom;
  }

  /**
   * Frees so many of a holder's bytes, as far as one pass can, and returns how many. It may free a
   * few more, so that each sample serves several writes.
   */
  private long evict(Holder holder, long bytes) {
    long freed = 0;
    for (int round = 0; round < ROUNDS_PER_PASS && freed < bytes && pipeline.mayDelete(); round++) {
      int chosen = victims.choose(holder.shards, entriesOn(holder));
      if (chosen == 0) {
        loop.schedule(pause, loop.nowNs() + PAUSE_NS);
        break;
      }
      for (int i = 0; i < chosen && freed < bytes + capacity.headroomBytes() / 4; i++) {
        freed += pipeline.intake.evict(victims.keyHash(i), victims.key(i));
      }
    }
    return freed;
  }

  /** As it will be once the changes that have been decided are applied. */
  private long bytesOn(Holder holder) {
    long bytes = 0;
    for (int shard : holder.shards) {
      bytes += Capacity.charge(table, shard) + pipeline.growthUnderWay(shard);
    }
    return bytes;
  }

  private long entriesOn(Holder holder) {
    long entries = 0;
    for (int shard : holder.shards) {
      entries += table.size(shard);
    }
    return entries;
  }

  private Holder holder(ClusterMap map, long primary, long node) {
    List<Placement> all = map.shards();
    return new Holder(
        node,
        ownShards()
            .filter(shard -> all.get(shard).primary() == primary && all.get(shard).isHeldBy(node))
            .toArray(),
        all.stream().filter(shard -> shard.isHeldBy(node)).count());
  }

  private IntStream ownShards() {
    return IntStream.range(0, Shards.COUNT)
        .filter(shard -> WorkerState.ownerOf(shard, workers) == worker);
  }
}
