package io.batonkv.server.engine;

import io.batonkv.protocol.region.Item;
import io.batonkv.protocol.wire.Request;
import io.batonkv.server.log.Change;
import org.jspecify.annotations.Nullable;

/** A key as it will be once every change that has been logged is committed. Reusable. */
final class LatestEntry {
  private final WorkerState contents;
  private final Table table;
  private final WritePipeline pipeline;
  private @Nullable Item pending;
  private boolean present;
  private int keyLength;

  LatestEntry(WorkerState contents, WritePipeline pipeline) {
    this.contents = contents;
    this.pipeline = pipeline;
    table = contents.table();
  }

  void select(Item key, long keyHash) {
    Change change = pipeline.pending(key, keyHash);
    pending = change == null ? null : change.item();
    present = change == null ? contents.find(key) : !change.isDelete();
    keyLength = key.keyLength();
  }

  boolean isPresent() {
    return present;
  }

  long version() {
    if (!present) {
      return Request.NO_VERSION;
    }
    return pending != null ? pending.version() : table.version();
  }

  long expiresAtMs() {
    if (!present) {
      return 0;
    }
    return pending != null ? pending.expiresAtMs() : table.expiresAtMs();
  }

  /** Notes where the table has the key, if that is where it was found. */
  void mark(Bookmark bookmark) {
    if (present && pending == null) {
      table.mark(bookmark);
    }
  }

  /** What it takes of the {@link Capacity}. */
  long charge() {
    return present ? Capacity.charge(keyLength, valueLength()) : 0;
  }

  /** Reads a value that is present into the counter. False if it is no number. */
  boolean readInto(Decimal counter) {
    int length = valueLength();
    if (length > Decimal.MAX_BYTES) {
      return false;
    }
    if (pending != null) {
      counter.digits().put(0, pending.valueBuffer(), pending.valueOffset(), length);
    } else {
      table.copyValue(counter.digits(), 0);
    }
    return counter.parse(length);
  }

  private int valueLength() {
    return pending != null ? pending.valueLength() : table.valueLength();
  }
}
