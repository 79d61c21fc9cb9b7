package io.batonkv.client.internal;

import io.batonkv.protocol.region.Bucket;
import io.batonkv.protocol.region.RegionLayout;
import io.batonkv.protocol.region.RegionRecord;
import io.batonkv.protocol.region.ShardLayout;
import io.batonkv.protocol.wire.Item;
import java.nio.ByteBuffer;

/**
 * Decides what a one-sided GET READs next, and what the bytes that came back mean. It does no I/O.
 */
final class RegionReader {
  /** A key that is being written this fast is better asked for. */
  private static final int MAX_FAILED_READS = 3;

  enum Verdict {
    /** {@link #item} is the answer. */
    FOUND,
    ABSENT,
    /** The call's step says what to do next. */
    CONTINUE
  }

  private final RecordPlaceCache places;
  private final Bucket bucket = new Bucket();
  private final Item item = new Item();
  private long absence;

  RegionReader(RecordPlaceCache places) {
    this.places = places;
  }

  Item item() {
    return item;
  }

  /** The stamp that goes with {@link Verdict#ABSENT}. */
  long absence() {
    return absence;
  }

  /** Drops its views of the last READ, so that they do not keep a large buffer alive. */
  void forget(ByteBuffer blank) {
    bucket.wrap(blank, 0, 0);
    item.key(blank, 0, 0).value(blank, 0, 0);
  }

  /** Whether a GET has run out of tries, as it does when the layout is out of date. */
  static boolean hasGivenUp(Call call) {
    return call.failedReads == MAX_FAILED_READS;
  }

  /** Chooses a GET's first READ. */
  void begin(Call call, RegionLayout layout) {
    call.failedReads = 0;
    if (places.recall(call, layout)) {
      call.step = Call.Step.RECORD;
    } else {
      aimAtBucket(call, layout);
    }
  }

  /** Judges a READ by its shard's epoch. The time must have been taken after it completed. */
  Verdict judge(
      Call call, ByteBuffer copy, RegionLayout layout, ReadLease lease, long epoch, long nowNs) {
    if (!lease.isHeld(nowNs)) {
      return askNode(call);
    }
    long mask = layout.mask(epoch);
    Verdict verdict =
        call.step == Call.Step.BUCKET
            ? judgeBucket(call, copy, layout, mask)
            : judgeRecord(call, copy, layout, mask);
    return verdict == Verdict.FOUND && lease.mayHaveExpired(item.expiresAtMs(), nowNs)
        ? askNode(call)
        : verdict;
  }

  private Verdict judgeBucket(Call call, ByteBuffer copy, RegionLayout layout, long mask) {
    if (!bucket.wrap(copy, 0, call.placeBytes).verifies(call.seed, mask)) {
      return retry(call, layout);
    }
    if (bucket.isLocked()) {
      return askNode(call);
    }
    long position = ShardLayout.positionOf(call.keyHash);
    for (int slot = bucket.first(); slot != Bucket.NO_SLOT; slot = bucket.next(slot)) {
      if (!bucket.matches(slot, position, call.request)) {
        continue;
      }
      if (!bucket.isPointer(slot)) {
        bucket.read(slot, item);
        return Verdict.FOUND;
      }
      // If the position is another key's too, the tries run out and the node answers.
      call.step = Call.Step.RECORD;
      call.place = bucket.recordPlace(slot);
      call.placeBytes = bucket.recordBytes(slot);
      return Verdict.CONTINUE;
    }
    absence = bucket.absence(call.seed, mask);
    return bucket.isComplete() ? Verdict.ABSENT : askNode(call);
  }

  private Verdict judgeRecord(Call call, ByteBuffer copy, RegionLayout layout, long mask) {
    if (RegionRecord.verifies(copy, call.placeBytes, layout.recordSeed(call.place), mask)
        && RegionRecord.read(copy, 0, item).hasKeyOf(call.request)) {
      places.remember(call, layout);
      return Verdict.FOUND;
    }
    places.forget(call, layout);
    return retry(call, layout);
  }

  private static Verdict retry(Call call, RegionLayout layout) {
    if (++call.failedReads == MAX_FAILED_READS) {
      return askNode(call);
    }
    aimAtBucket(call, layout);
    return Verdict.CONTINUE;
  }

  private static void aimAtBucket(Call call, RegionLayout layout) {
    call.step = Call.Step.BUCKET;
    ShardLayout buckets = layout.of(call.shard);
    call.place = buckets.placeOf(ShardLayout.positionOf(call.keyHash));
    call.placeBytes = buckets.bucketBytes();
    call.seed = buckets.seed(call.place);
  }

  private static Verdict askNode(Call call) {
    call.step = Call.Step.RPC;
    return Verdict.CONTINUE;
  }
}
