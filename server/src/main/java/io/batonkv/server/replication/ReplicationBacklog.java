package io.batonkv.server.replication;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.batonkv.server.log.Change;
import io.batonkv.server.log.ShardNote;
import java.nio.ByteBuffer;

/**
 * The end of one shard's log, in memory: what backups are yet to be sent, and a little more for one
 * that returns. Backups keep it too, in case they are promoted. A place in it is an offset that
 * only grows.
 */
final class ReplicationBacklog {
  static final long NOT_HELD = -1;

  private static final ByteBuffer EMPTY = ByteBuffer.allocate(0);
  private static final int FIRST_BYTES = 4 << 10;

  private final Change change = new Change();

  /** Each change follows its length. The buffer's position is the end of the last. */
  private ByteBuffer buffer = EMPTY;

  private long start;

  /** The room behind the last change that is kept for those on their way to the log. */
  private int reservedBytes;

  // The position before the first change, and after the last.
  private long baseEpoch;
  private long baseIndex;
  private long lastIndex;

  long end() {
    return start + buffer.position();
  }

  long lastIndex() {
    return lastIndex;
  }

  long baseIndex() {
    return baseIndex;
  }

  int size() {
    return buffer.position();
  }

  /** Starts again, empty, from a position. */
  void reset(long epoch, long index) {
    start = end();
    buffer = reservedBytes == 0 ? EMPTY : buffer.clear();
    baseEpoch = epoch;
    baseIndex = index;
    lastIndex = index;
  }

  /** Makes room for a change of this size, or with a minus, gives that room up. */
  void reserve(int bytes) {
    int more = bytes + Integer.signum(bytes) * Integer.BYTES;
    int needed = size() + reservedBytes + more;
    if (needed > buffer.capacity()) {
      resize(Math.max(FIRST_BYTES, Math.max(needed, buffer.capacity() + buffer.capacity() / 2)), 0);
    }
    reservedBytes += more;
  }

  /** Takes a change for which room has been reserved. */
  void add(Change next) {
    assert next.index() == lastIndex + 1 : "a gap in the log";
    reservedBytes -= Integer.BYTES + next.bytes();
    assert reservedBytes >= 0 : "a change that had no room";
    next.copyTo(buffer, buffer.putInt(next.bytes()).position());
    buffer.position(size() + next.bytes());
    lastIndex = next.index();
  }

  /** The change at an offset, valid until the next call of any kind. */
  Change at(long offset) {
    int at = (int) (offset - start);
    change.wrap(buffer, at + Integer.BYTES, buffer.getInt(at));
    return change;
  }

  long after(long offset) {
    return offset + Integer.BYTES + buffer.getInt((int) (offset - start));
  }

  /** The offset of what follows an index, if that is held. */
  long offsetAfter(long index) {
    if (index < baseIndex || index > lastIndex) {
      return NOT_HELD;
    }
    long offset = start;
    for (long each = baseIndex; each < index; each++) {
      offset = after(offset);
    }
    return offset;
  }

  /** Returns the epoch of the change with this index, which the backlog must hold. */
  long epochOf(long index) {
    return index == baseIndex ? baseEpoch : at(offsetAfter(index - 1)).epoch();
  }

  /** Whether a log that ends at this position is the start of this one, and can be continued. */
  boolean continues(long epoch, long index) {
    return epoch != ShardNote.INCOMPLETE
        && offsetAfter(index) != NOT_HELD
        && epochOf(index) == epoch;
  }

  /** Drops the oldest changes, none past an index, until at most so many bytes are left. */
  void trim(long index, int keptBytes) {
    long offset = start;
    for (; baseIndex < Math.min(index, lastIndex) && end() - offset > keptBytes; baseIndex++) {
      baseEpoch = at(offset).epoch();
      offset = after(offset);
    }
    dropBefore(offset);
  }

  /** Frees the memory of large changes that were reserved and never came. */
  void shrink() {
    dropBefore(start);
  }

  private void dropBefore(long offset) {
    int dropped = (int) (offset - start);
    int needed = size() - dropped + reservedBytes;
    if (buffer.capacity() > 4L * Math.max(needed, FIRST_BYTES * 16)) {
      resize(2 * needed, dropped);
    } else if (dropped > 0) {
      buffer.flip().position(dropped).compact();
    }
    start = offset;
    change.release();
  }

  private void resize(int capacity, int from) {
    ByteBuffer kept = buffer.slice(from, size() - from);
    buffer = ByteBuffer.allocate(capacity).order(LITTLE_ENDIAN).put(kept);
  }
}
