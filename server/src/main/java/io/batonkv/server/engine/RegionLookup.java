package io.batonkv.server.engine;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.batonkv.protocol.region.Bucket;
import io.batonkv.protocol.region.RegionLayout;
import io.batonkv.protocol.region.RegionRecord;
import io.batonkv.protocol.region.ShardLayout;
import io.batonkv.protocol.wire.Item;
import io.batonkv.protocol.wire.Reply;
import io.batonkv.protocol.wire.Request;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.protocol.wire.Status;
import io.batonkv.server.table.Region;
import io.batonkv.server.time.ExpiryClock;
import io.batonkv.transport.link.RegionMemory;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;

/**
 * Answers a GET for another worker's shard without troubling that worker. It does what a client's
 * one-sided GET does, and is safe for the same reasons: it copies from the region, checks the
 * copy's seal, and believes it only within a lease that began before the copy.
 */
final class RegionLookup {
  /** A larger record would not fit a datagram. */
  private static final int MAX_RECORD_BYTES = 2048;

  /** Nearer to an expiry than this, the entry's owner decides. */
  private static final long EXPIRY_MARGIN_MS = 5;

  enum Outcome {
    FOUND,
    ABSENT,
    UNKNOWN
  }

  private final RegionMemory memory;
  private final RegionLayout layout;
  private final ServingState servingState;
  private final ExpiryClock clock;
  private final ByteBuffer copy = ByteBuffer.allocate(MAX_RECORD_BYTES).order(LITTLE_ENDIAN);
  private final Bucket bucket = new Bucket();
  private final Item key = new Item();
  private final Item entry = new Item();
  private long absence;

  RegionLookup(Region region, ServingState servingState, ExpiryClock clock) {
    memory = region.memory();
    layout = region.layout();
    this.servingState = servingState;
    this.clock = clock;
  }

  /** Returns {@link Outcome#UNKNOWN}, with no reply, if the key's owner must answer. */
  Outcome tryGet(Request request, long keyHash, ReplyTarget target) {
    long leaseEndNs = servingState.leaseEndNs();
    key.key(request.buffer(), request.keyOffset(), request.keyLength());
    Outcome outcome = find(keyHash);
    if (outcome == Outcome.UNKNOWN || !servingState.isBefore(leaseEndNs)) {
      return Outcome.UNKNOWN;
    }
    if (outcome == Outcome.ABSENT) {
      target.reply(Status.ABSENT, absence, 0);
      return outcome;
    }
    long expiresAtMs = entry.expiresAtMs();
    int valueBytes = entry.valueLength();
    int bytes = expiresAtMs == 0 ? valueBytes : valueBytes + Reply.EXPIRY_BYTES;
    if (!target.admits(bytes)
        || (expiresAtMs != 0 && expiresAtMs <= clock.nowMs() + EXPIRY_MARGIN_MS)) {
      return Outcome.UNKNOWN;
    }
    int at = target.reply(expiresAtMs == 0 ? Status.OK : Status.EXPIRING, entry.version(), bytes);
    target.buffer().put(at, copy, entry.valueOffset(), valueBytes);
    if (expiresAtMs != 0) {
      target.buffer().putLong(at + valueBytes, clock.toWallMs(expiresAtMs));
    }
    return outcome;
  }

  private Outcome find(long keyHash) {
    int shard = Shards.of(keyHash);
    long mask = layout.mask(servingState.epochInMap(shard));
    ShardLayout buckets = layout.of(shard);
    long position = ShardLayout.positionOf(keyHash);
    long place = buckets.placeOf(position);
    if (!load(place, buckets.bucketBytes())
        || !bucket.wrap(copy, 0, buckets.bucketBytes()).verifies(buckets.seed(place), mask)
        || bucket.isLocked()) {
      return Outcome.UNKNOWN;
    }
    for (int slot = bucket.first(); slot != Bucket.NO_SLOT; slot = bucket.next(slot)) {
      if (!bucket.matches(slot, position, key)) {
        continue;
      }
      if (bucket.isPointer(slot)) {
        return findRecord(bucket.recordPlace(slot), bucket.recordBytes(slot), mask);
      }
      bucket.read(slot, entry);
      return Outcome.FOUND;
    }
    absence = bucket.absence(buckets.seed(place), mask);
    return bucket.isComplete() ? Outcome.ABSENT : Outcome.UNKNOWN;
  }

  private Outcome findRecord(long place, int bytes, long mask) {
    return load(place, bytes)
            && RegionRecord.verifies(copy, bytes, layout.recordSeed(place), mask)
            && RegionRecord.read(copy, 0, entry).hasKeyOf(key)
        ? Outcome.FOUND
        : Outcome.UNKNOWN;
  }

  private boolean load(long place, int bytes) {
    if (bytes > MAX_RECORD_BYTES || !memory.holds(place, bytes)) {
      return false;
    }
    copy.put(0, memory.pieceAt(place), RegionMemory.withinPiece(place), bytes);
    // Orders these loads before the reading of the clock against which the lease is checked.
    VarHandle.acquireFence();
    return true;
  }
}
