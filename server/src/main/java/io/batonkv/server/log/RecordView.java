package io.batonkv.server.log;

import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** Looks at bytes that may be a {@link LogRecord} of either class. Reusable. */
public final class RecordView {
  private final KeyChange change = new KeyChange();
  private final ShardNote note = new ShardNote();

  /** Returns the record, which is valid until the next call, or null if the bytes are none. */
  public @Nullable LogRecord of(ByteBuffer buffer, int at, int bytes) {
    if (change.wrap(buffer, at, bytes)) {
      return change;
    }
    return note.wrap(buffer, at, bytes) ? note : null;
  }

  /** Lets go of a change's buffer, which may be large. */
  public void release() {
    change.release();
  }
}
