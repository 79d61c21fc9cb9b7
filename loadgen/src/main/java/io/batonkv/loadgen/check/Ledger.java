package io.batonkv.loadgen.check;

import static java.util.stream.Collectors.toSet;

import io.batonkv.loadgen.check.ObservedReply.Outcome;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.Set;

/**
 * Ten keys that calls use together for a while, and what was seen of them. No transaction spans two
 * ledgers, so the whole history is strictly serializable if each ledger's is. That bounds what has
 * to be kept and searched at once. {@link LedgerJudge} guards it.
 */
final class Ledger {
  /** These keep a history within what a search can decide. */
  private static final int MAX_CALLS = 1000;

  private static final int MAX_UNKNOWN = 8;

  enum State {
    OPEN,
    /** It takes no new calls, and is closed once those in flight have ended. */
    RETIRED,
    /** A transaction has written every key, and the watch has given those changes. */
    CLOSED,
    /** Its history has been judged and dropped. */
    JUDGED
  }

  final int number;
  final ArrayList<LedgerCall> history = new ArrayList<>();
  final ArrayList<LedgerAccess> changes = new ArrayList<>();
  State state = State.OPEN;
  int inFlight;
  long closedNs = Long.MAX_VALUE;

  /** What its keys may hold once it is closed. */
  private final Set<LedgerAccess> lastValues = new HashSet<>();

  /** Plain puts of unknown outcome, which alone can take effect after it is closed. */
  private final Set<LedgerAccess> latePuts = new HashSet<>();

  private int unknown;

  Ledger(int number) {
    this.number = number;
  }

  void add(LedgerCall call) {
    assert state != State.JUDGED;
    history.add(call);
    if (call.outcome() == Outcome.UNKNOWN) {
      unknown++;
      if (call.reads().isEmpty()) {
        latePuts.addAll(call.writes());
      }
    }
  }

  boolean isFull() {
    return history.size() >= MAX_CALLS || unknown >= MAX_UNKNOWN;
  }

  /** Returns false unless the watch has given all that the call wrote. */
  boolean closeWith(LedgerCall closing, long nowNs) {
    Set<LedgerAccess> watched = changes.stream().map(LedgerAccess::withoutVersion).collect(toSet());
    if (!watched.containsAll(closing.writes())) {
      return false;
    }
    lastValues.addAll(closing.writes());
    lastValues.addAll(latePuts);
    state = State.CLOSED;
    closedNs = nowNs;
    return true;
  }

  boolean mayEndWith(LedgerAccess read) {
    return lastValues.contains(read.withoutVersion());
  }

  /** Returns false if the change cannot have come after the ledger was closed. */
  boolean takeLate(LedgerAccess change) {
    return latePuts.remove(change.withoutVersion());
  }

  void forgetHistory() {
    state = State.JUDGED;
    history.clear();
    history.trimToSize();
    changes.clear();
    changes.trimToSize();
  }

  @Override
  public String toString() {
    return LedgerKey.nameOf(number);
  }
}
