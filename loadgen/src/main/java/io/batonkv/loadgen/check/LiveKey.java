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

  private static final List<Kind> WRITES =
      List.of(
          Kind.PUT,
          Kind.PUT,
          Kind.PUT_IF_ABSENT,
          Kind.COMPARE_AND_SET,
          Kind.COMPARE_AND_SET,
          Kind.DELETE,
          Kind.DELETE_VERSION,
          Kind.INCREMENT,
          Kind.INCREMENT,
          Kind.INCREMENT);

  private final CheckKey key;
  private final List<HistoryOperation> history = new ArrayList<>();
  private int begun;
  private int ended;
  private int unknown;
  private long seenVersion;

  LiveKey(CheckKey key, long nowNs) {
    this.key = key;
    history.add(HistoryOperation.newKey(nowNs));
  }

  CheckKey key() {
    return key;
  }

  List<HistoryOperation> history() {
    return history;
  }

  ObservedRequest beginRead() {
    begun++;
    return ObservedRequest.GET;
  }

  ObservedRequest beginWrite(SplittableRandom random) {
    begun++;
    Kind kind = WRITES.get(random.nextInt(WRITES.size()));
    boolean needsVersion = kind == Kind.COMPARE_AND_SET || kind == Kind.DELETE_VERSION;
    if ((needsVersion && seenVersion == 0) || (kind == Kind.INCREMENT && !key.isCounter())) {
      kind = Kind.PUT;
    }
    return new ObservedRequest(
        kind, kind == Kind.INCREMENT ? begun : begun * VALUE_STEP, seenVersion);
  }

  void end(HistoryOperation operation) {
    ended++;
    history.add(operation);
    seenVersion = Math.max(seenVersion, operation.answer().version());
    unknown += operation.answer().outcome() == ObservedReply.Outcome.UNKNOWN ? 1 : 0;
  }

  boolean isFull() {
    return begun >= MAX_OPERATIONS || unknown >= MAX_UNKNOWN;
  }

  boolean isIdle() {
    return begun == ended;
  }
}
