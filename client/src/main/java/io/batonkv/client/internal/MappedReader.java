package io.batonkv.client.internal;

import io.batonkv.protocol.region.Bucket;
import io.batonkv.protocol.region.RegionRecord;
import io.batonkv.protocol.wire.Item;
import io.batonkv.protocol.wire.Status;
import io.batonkv.transport.link.RegionMemory;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;

/**
 * Answers GETs on the caller's own thread, by loads from a mapped region. It takes no lock, so any
 * number of them run side by side.
 */
public final class MappedReader {
  /** A larger record is copied into a buffer that is borrowed for the one GET. */
  private static final int MAX_KEPT_BYTES = 8 << 10;

  private final RegionReader reader = new RegionReader(RecordPlaceCache.NONE);
  private final ReadTally.Batch counts = new ReadTally.Batch();
  private ByteBuffer kept = ReadBuffers.allocate(Bucket.MAX_BYTES);

  /** The node goes on writing the region, so only a copy can be verified. */
  private ByteBuffer copy = kept;

  /** Ends a GET, and runs its listener. Returns false instead if it must go through the session. */
  public boolean tryGet(Session session, Call call) {
    MappedRegions.Table table = session.mappedRegions.table();
    if (table == null) {
      return false;
    }
    call.begin();
    MappedRegions.Mapped mapped = table.primaries[call.shard];
    if (mapped == null || !mapped.mapping().enter()) {
      return false;
    }
    try {
      return read(session, call, mapped, table.routes.epochOf(call.shard));
    } finally {
      mapped.mapping().leave();
      returnBorrowed(session.mappedRegions.buffers);
    }
  }

  private boolean read(Session session, Call call, MappedRegions.Mapped mapped, long epoch) {
    // Only the session can renew a lease, so from then on it has the GETs until it has.
    long untilNs = mapped.lease().heldWithoutRenewalUntilNs();
    reader.begin(call, mapped.layout());
    while (untilNs != ReadLease.NOT_HELD
        && call.step != Call.Step.RPC
        && load(call, mapped.mapping().memory(), session.mappedRegions.buffers)) {
      long nowNs = session.view.loop.nowNs();
      if (nowNs >= untilNs) {
        return false;
      }
      RegionReader.Verdict verdict =
          reader.judge(call, copy, mapped.layout(), mapped.lease(), epoch, nowNs);
      if (verdict == RegionReader.Verdict.FOUND) {
        counts.count(true, mapped.reads(), nowNs);
        if (mapped.reads().offer(call.keyHash)) {
          mapped.lease().callForSession();
        }
        Item item = reader.item();
        call.succeed(
            Status.OK,
            item.version(),
            mapped.lease().toWallMs(item.expiresAtMs()),
            copy,
            item.valueOffset(),
            item.valueLength());
        return true;
      }
      if (verdict == RegionReader.Verdict.ABSENT) {
        counts.count(false, mapped.reads(), nowNs);
        call.succeed(Status.ABSENT, reader.absence(), 0, copy, 0, 0);
        return true;
      }
    }
    return false;
  }

  private boolean load(Call call, RegionMemory memory, ReadBuffers buffers) {
    int bytes = call.placeBytes;
    if (call.place < 0
        || call.place >= memory.size()
        || bytes < 0
        || bytes > RegionRecord.MAX_BYTES) {
      return false;
    }
    ByteBuffer piece = memory.pieceAt(call.place);
    int at = RegionMemory.withinPiece(call.place);
    if (bytes > piece.capacity() - at) {
      return false;
    }
    if (bytes > copy.capacity()) {
      returnBorrowed(buffers);
      kept = bytes <= MAX_KEPT_BYTES ? ReadBuffers.allocate(bytes) : kept;
      copy = bytes <= MAX_KEPT_BYTES ? kept : buffers.take(bytes);
    }
    copy.put(0, piece, at, bytes);
    // Orders these loads before the reading of the clock against which the lease is checked.
    VarHandle.acquireFence();
    return true;
  }

  private void returnBorrowed(ReadBuffers buffers) {
    if (copy.capacity() > MAX_KEPT_BYTES) {
      reader.forget(kept);
      buffers.release(copy);
      copy = kept;
    }
  }
}
