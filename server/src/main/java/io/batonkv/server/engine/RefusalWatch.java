package io.batonkv.server.engine;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.batonkv.server.log.Log;
import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.Timer;
import java.util.Locale;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Follows the last write that a worker refused for want of room, until it would fit. So the node's
 * {@link Refusals} end when there is room, even if no client tries again.
 */
final class RefusalWatch {
  private static final long RECHECK_NS = MILLISECONDS.toNanos(100);

  private final Loop loop;
  private final Capacity capacity;
  private final Log log;
  private final Supplier<ReplicationHooks> copies;
  private final Timer timer = new Timer(this::recheck);

  private boolean refusing;
  private int shard;
  private long growth;
  private int bytes;

  RefusalWatch(Loop loop, Capacity capacity, Log log, Supplier<ReplicationHooks> copies) {
    this.loop = loop;
    this.capacity = capacity;
    this.log = log;
    this.copies = copies;
  }

  /** The write would have added {@code growth} to the capacity, and {@code bytes} to the log. */
  void onRefused(int shard, long growth, int bytes) {
    refusing = true;
    this.shard = shard;
    this.growth = growth;
    this.bytes = bytes;
    if (!timer.isScheduled()) {
      recheck();
    }
  }

  /** A smaller write has fitted, so it was only the refused one that was too large. */
  void onGrown() {
    refusing = false;
  }

  private void recheck() {
    Refusal refusal = refusing ? diagnose() : null;
    if (refusal == null) {
      capacity.refusals.withdraw(this);
    } else {
      capacity.refusals.report(this, refusal, loop.nowNs());
      loop.schedule(timer, loop.nowNs() + RECHECK_NS);
    }
  }

  private @Nullable Refusal diagnose() {
    long used = capacity.usedBytes();
    if (growth > Math.max(0, capacity.maxBytes() - used)) {
      return new Refusal(
          Refusal.Cause.STORE,
          String.format(
              Locale.ROOT,
              "the store is full: it holds %,d of the %,d bytes of --max-data, and a write needs %,d"
                  + " more; delete keys, or restart with a higher --max-data",
              used,
              capacity.maxBytes(),
              growth));
    }
    String disk = log.whyNoRoomFor(growth + bytes);
    if (disk != null) {
      return new Refusal(Refusal.Cause.DISK, disk);
    }
    long lack = copies.get().lackOfRoom(shard, growth, bytes);
    if (lack == ReplicationHooks.ROOM) {
      return null;
    }
    return new Refusal(
        Refusal.Cause.COPY,
        lack == Store.DISK_IS_FULL
            ? "the disk of another node with a copy of shard "
                + shard
                + " is full; make room on it, or delete keys"
            : String.format(
                Locale.ROOT,
                "another node with a copy of shard %d is full, at its --max-data of %,d bytes;"
                    + " delete keys, or restart that node with a higher --max-data",
                shard,
                lack));
  }
}
