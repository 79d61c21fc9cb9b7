package io.batonkv.server.log;

import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** Reads what is given to {@link Log#write}. */
public final class Frames {
  private Frames() {}

  /** Every frame in the range must hold a change. */
  public static List<KeyChange> changesIn(ByteBuffer frames, int from, int to) {
    List<KeyChange> changes = new ArrayList<>();
    for (int at = from; at < to; at += Frame.HEADER_BYTES + frames.getInt(at)) {
      KeyChange change = new KeyChange();
      assertTrue(change.wrap(frames, at + Frame.HEADER_BYTES, frames.getInt(at)));
      changes.add(change);
    }
    return changes;
  }
}
