package io.batonkv.loadgen.check;

import io.batonkv.loadgen.check.ObservedRequest.Kind;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;

/** One key while it is in use: its history so far, and what to write to it next. */
final class LiveKey {
  /** This limit and the next keep a history within what a search can decide. */
  private static final int MAX_OPERATIONS = 1000;

  private static final int MAX_UNKNOWN = 6;

  /** Values are this far apart, so that no sum of increments reaches the next. */
  private static final long VALUE_STEP = 1_000_000;

  private final CheckKey key;
  private final WriteMix mix;
  private final List<HistoryOperation> history = new ArrayList<>();
  private int begun;
  private int ended;
  private int unknown;
  private long seenVersion;

  LiveKey(CheckKey key, WriteMix mix, long nowNs) {
    this.key = key;
    this.mix = mix;
    history.add(HistoryOperation.newKey(nowNs));
  }

  CheckKey key() {
    return key;
  }

  WriteMix mix() {
    return mix;
  }

  List<HistoryOperation> history() {
    return history;
  }

  ObservedRequest beginRead() {
    begun++;
    return ObservedRequest.GET;
  }

  ObservedRequest beginWrite(SplittableRandom random, CheckSettings settings) {
    begun++;
    Kind kind = mix.drawKind(random);
    if ((kind.needsVersion() && seenVersion == 0) || (kind == Kind.INCREMENT && !key.isCounter())) {
      kind = Kind.PUT;
    }
    return new ObservedRequest(
        kind,
        kind == Kind.INCREMENT ? begun : begun * VALUE_STEP,
        seenVersion,
        kind.setsExpiry() || (kind.putsValue() && mix.putsForATime(random))
            ? mix.drawTtl(random, settings)
            : null);
  }

  void end(HistoryOperation operation) {
    ended++;
    history.add(operation);
    seenVersion = Math.max(seenVersion, operation.answer().version());
    if (operation.answer().outcome() == ObservedReply.Outcome.UNKNOWN) {
      // A new expiry fits almost anywhere in an order, so it costs a search more than other writes.
      unknown += operation.request().kind().setsExpiry() ? 2 : 1;
    }
  }

  boolean isFull() {
    return begun >= MAX_OPERATIONS || unknown >= MAX_UNKNOWN;
  }

  boolean isIdle() {
    return begun == ended;
  }
}
