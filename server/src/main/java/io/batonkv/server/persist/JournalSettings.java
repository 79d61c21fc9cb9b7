package io.batonkv.server.persist;

import io.batonkv.server.log.Fsync;

/**
 * How a node keeps its journals.
 *
 * @param snapshotAfter how many dead bytes a journal may hold, or as many as live ones if that is
 *     more, before a snapshot drops them
 */
public record JournalSettings(Fsync fsync, long snapshotAfter) {
  private static final long MAX_SEGMENT_BYTES = 32 << 20;

  long segmentBytes() {
    return Math.min(MAX_SEGMENT_BYTES, snapshotAfter / 2);
  }
}
