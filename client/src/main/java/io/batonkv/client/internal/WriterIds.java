package io.batonkv.client.internal;

import io.batonkv.protocol.wire.Hash;
import io.batonkv.protocol.wire.Request;
import java.util.Arrays;

/**
 * Names a session's writes, so that a node can tell one that comes again. A write holds a slot from
 * its first post until no copy is in doubt, and each slot is one writer, of which the node
 * remembers only the latest write. The slot freed last is taken first, which keeps the writers few.
 *
 * <p>Sequences follow the clock so that those which a node forgets are, as a rule, below those that
 * anyone is about to use. A wrong clock costs a round trip, and never a second effect.
 */
final class WriterIds {
  static final int NO_SLOT = -1;

  /** More than a session can have calls. */
  private static final int MAX_SLOTS = 1 << 24;

  /** Past this the clock is not followed, so that a wild one cannot use up every sequence. */
  private static final long MAX_CLOCK_NS = Request.MAX_SEQUENCE - (1L << 56);

  /** Leaves more sequences above it than a session can use. */
  private static final long MAX_MARK = Request.MAX_SEQUENCE - (1L << 52);

  private final long firstWriter;
  private long originNs;
  private long lastSequence;
  private int[] freeSlots = new int[2];
  private int freeCount;
  private int slotsUsed;
  private long names;

  WriterIds(SessionIdentity identity) {
    long id = identity.id();
    // No slot may make the writer 0, which stands for none.
    firstWriter = id > -MAX_SLOTS && id <= 0 ? id - MAX_SLOTS : id;
    originNs = Math.min(identity.clockOriginNs(), MAX_CLOCK_NS);
  }

  /** Readies a write to be sent, under its old name if it has one, and returns its writer. */
  long name(Call call, long nowNs) {
    if (call.slot == NO_SLOT) {
      call.slot = freeCount > 0 ? freeSlots[--freeCount] : slotsUsed++;
    }
    if (call.sends == 0) {
      lastSequence = Math.max(lastSequence + 1, Math.min(originNs + nowNs, MAX_CLOCK_NS));
      call.sequence = lastSequence;
    }
    return writerOf(call);
  }

  /** The writer of a write that has a slot. */
  long writerOf(Call call) {
    return firstWriter + call.slot;
  }

  /** A number that is not 0, and that no session is likely to give again. */
  long newName() {
    return Hash.mix(Hash.mix(firstWriter) + ++names) | 1;
  }

  /** Frees the slot of a call, if it has one. */
  void release(Call call) {
    if (call.slot != NO_SLOT) {
      if (freeCount == freeSlots.length) {
        freeSlots = Arrays.copyOf(freeSlots, 2 * freeCount);
      }
      freeSlots[freeCount++] = call.slot;
      call.slot = NO_SLOT;
    }
  }

  /** Puts all later sequences above a node's mark. False if too few are left there. */
  boolean skipPast(long mark, long nowNs) {
    if (mark < 0 || mark > MAX_MARK) {
      return false;
    }
    lastSequence = Math.max(lastSequence, mark);
    originNs = Math.max(originNs, mark - nowNs);
    return true;
  }
}
