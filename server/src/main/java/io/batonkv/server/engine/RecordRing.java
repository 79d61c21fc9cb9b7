package io.batonkv.server.engine;

import io.batonkv.protocol.region.RegionRecord;
import io.batonkv.protocol.region.Seal;
import io.batonkv.transport.link.RegionMemory;
import java.nio.ByteBuffer;
import java.util.function.LongConsumer;

/**
 * Hands out one worker's range of record memory, oldest first. Records tile the range, each giving
 * its own size, so there is no free list and nothing fragments: the head goes round, and whatever
 * is still sealed in its way is evicted.
 */
final class RecordRing {
  private final RegionMemory memory;
  private final long start;
  private final long end;
  private final LongConsumer evict;
  private long head;

  /** {@code evict} must unlink the record at a place and break its seal. */
  RecordRing(RegionMemory memory, long start, long end, LongConsumer evict) {
    this.memory = memory;
    this.start = start;
    this.end = end;
    this.evict = evict;
    head = start;
    for (long place = start; place < end; place = edgeAfter(place)) {
      markEmpty(place, edgeAfter(place));
    }
  }

  /** No one record may push out most of the others. */
  int maxRecordBytes() {
    return (int) Math.min(RegionRecord.MAX_BYTES, (end - start) / 4);
  }

  /**
   * Returns the place of {@code size} free bytes, at which the caller must put a record at once.
   */
  long allocate(int size) {
    while (edgeAfter(head) - head < size) {
      moveHead(edgeAfter(head));
    }
    long place = head;
    long freeEnd = place;
    while (freeEnd < place + size) {
      ByteBuffer piece = memory.pieceAt(freeEnd);
      int at = RegionMemory.withinPiece(freeEnd);
      if (Seal.isPresent(piece, at)) {
        evict.accept(freeEnd);
      }
      freeEnd += RegionRecord.size(piece, at);
    }
    if (freeEnd > place + size) {
      markEmpty(place + size, freeEnd);
    }
    moveHead(place + size);
    return place;
  }

  private void moveHead(long place) {
    head = place == end ? start : place;
  }

  /** The end of the piece or of the range, neither of which a record may cross. */
  private long edgeAfter(long place) {
    return Math.min(end, place - RegionMemory.withinPiece(place) + RegionMemory.PIECE_BYTES);
  }

  private void markEmpty(long from, long to) {
    RegionRecord.putEmpty(memory.pieceAt(from), RegionMemory.withinPiece(from), (int) (to - from));
  }
}
