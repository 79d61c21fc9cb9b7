package io.batonkv.server.history;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.util.Objects.requireNonNull;

import io.batonkv.protocol.wire.ChangePage;
import io.batonkv.protocol.wire.WatchPosition;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * One shard's latest changes under one prefix, as {@link ChangePage} entries in a chain of blocks.
 * A block only grows and is never reused, so a slice of one stays valid for as long as it is held.
 */
public final class ShardHistory {
  private static final int MAX_BLOCK_BYTES = 4 << 10;

  /** What a block takes of the heap beside its bytes. */
  private static final int BLOCK_OVERHEAD_BYTES = 128;

  /** Takes whole changes that follow a position. It returns false if it wants no more. */
  public interface Reader {
    boolean onChanges(long from, ByteBuffer changes);
  }

  private static final class Block {
    /** Its position is the end of the last change. */
    final ByteBuffer bytes;

    /** The position before its first change. */
    final long start;

    long writtenAtTick;
    @Nullable Block older;
    @Nullable Block newer;

    Block(int capacity, long start) {
      bytes = ByteBuffer.allocate(capacity).order(LITTLE_ENDIAN);
      this.start = start;
    }
  }

  long untilMs;

  private long end;
  private @Nullable Block oldest;
  private @Nullable Block newest;
  private int blocks;
  private int bytes;

  ShardHistory(long start) {
    end = start;
  }

  /** The position before the oldest change that it still has. */
  public long start() {
    return oldest == null ? end : oldest.start;
  }

  /** The position after the latest change. */
  public long end() {
    return end;
  }

  /** The cluster time at which it lapses, unless it is prolonged. */
  public long untilMs() {
    return untilMs;
  }

  /** Whether it once had this position, and has dropped changes that follow it. */
  public boolean hasDropped(long position) {
    return WatchPosition.haveOneOrigin(position, end)
        && WatchPosition.distance(start(), position) < 0;
  }

  /** Shows the reader the changes after a position. Returns false if it has no such position. */
  public boolean read(long position, Reader reader) {
    if (position == end) {
      return true;
    }
    Block block = newest;
    while (block != null && WatchPosition.distance(block.start, position) < 0) {
      block = block.older;
    }
    int at = block == null ? -1 : offsetAfter(block, position);
    if (at < 0) {
      return false;
    }
    for (; block != null; block = block.newer, at = 0) {
      ByteBuffer changes = block.bytes.slice(at, block.bytes.position() - at);
      if (!reader.onChanges(at == 0 ? block.start : position, changes)) {
        break;
      }
    }
    return true;
  }

  /** What it takes of the heap. */
  int bytes() {
    return bytes;
  }

  /**
   * Makes room for changes that lead to a position, and returns the buffer at whose position they
   * must be put. {@code tick} is a time that grows with each call.
   */
  ByteBuffer extend(int changeBytes, long position, long tick) {
    Block block = newest;
    if (block == null || block.bytes.remaining() < changeBytes) {
      int doubled = block == null ? 0 : Math.min(MAX_BLOCK_BYTES, 2 * block.bytes.capacity());
      block = new Block(Math.max(changeBytes, doubled), end);
      block.older = newest;
      if (newest == null) {
        oldest = block;
      } else {
        newest.newer = block;
      }
      newest = block;
      blocks++;
      bytes += BLOCK_OVERHEAD_BYTES + block.bytes.capacity();
    }
    block.writtenAtTick = tick;
    end = position;
    return block.bytes;
  }

  /**
   * How ready its oldest block is to be dropped: zero for one that has just been written. Age alone
   * would take all from a shard that stands still during a failover, while others go on. So a
   * history with many blocks gives them up sooner.
   */
  double staleness(long tick) {
    return oldest == null ? 0 : (double) (tick - oldest.writtenAtTick) * blocks;
  }

  void dropOldest() {
    Block dropped = requireNonNull(oldest);
    oldest = dropped.newer;
    // A dead block that pointed at a live one would keep that, and all after it, from a young GC.
    dropped.newer = null;
    if (oldest == null) {
      newest = null;
    } else {
      oldest.older = null;
    }
    blocks--;
    bytes -= BLOCK_OVERHEAD_BYTES + dropped.bytes.capacity();
  }

  /** Drops all, and goes on from a position. */
  void skipTo(long position) {
    while (oldest != null) {
      dropOldest();
    }
    end = position;
  }

  /** Negative if the position is not in the block. */
  private static int offsetAfter(Block block, long position) {
    int at = 0;
    for (long passed = block.start; passed != position; ) {
      if (at == block.bytes.position()) {
        return -1;
      }
      passed = ChangePage.position(block.bytes, at);
      at += ChangePage.bytes(block.bytes, at);
    }
    return at;
  }
}
