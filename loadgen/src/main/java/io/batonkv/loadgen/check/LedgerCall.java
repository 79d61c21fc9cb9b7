package io.batonkv.loadgen.check;

import io.batonkv.loadgen.check.ObservedReply.Outcome;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * One call on a ledger. If it took effect, then at one instant after its start it read all of
 * {@code reads} and wrote all of {@code writes}. That was before its end, unless the outcome is
 * unknown.
 */
record LedgerCall(
    String client,
    String kind,
    Outcome outcome,
    long startNs,
    long endNs,
    List<LedgerAccess> reads,
    List<LedgerAccess> writes) {

  boolean isDone() {
    return outcome == Outcome.YES;
  }

  boolean mayBeDone() {
    return isDone() || outcome == Outcome.UNKNOWN;
  }

  LedgerCall with(List<LedgerAccess> otherReads, List<LedgerAccess> otherWrites) {
    return new LedgerCall(client, kind, outcome, startNs, endNs, otherReads, otherWrites);
  }

  /** Null if it did not read the key. */
  @Nullable LedgerValue read(LedgerKey key) {
    return reads.stream()
        .filter(read -> read.key().equals(key))
        .map(LedgerAccess::value)
        .findAny()
        .orElse(null);
  }

  @Override
  public String toString() {
    return String.format(
        Locale.ROOT,
        "%11.6f %11.6f  %-10s %s%s%s%s",
        startNs / 1e9,
        endNs / 1e9,
        client,
        kind,
        reads.isEmpty() ? "" : " read " + reads,
        writes.isEmpty() ? "" : " wrote " + writes,
        isDone() ? "" : mayBeDone() ? " -> outcome unknown" : " -> failed, with no effect");
  }
}
