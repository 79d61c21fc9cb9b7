package io.batonkv.loadgen.check;

import static java.util.Comparator.comparingLong;
import static java.util.stream.Collectors.toSet;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Looks, depth first, for a serial order of a ledger's calls that agrees with their times and with
 * all that they read. Every call that was done needs a place in it, and one with an unknown outcome
 * may have one.
 *
 * <p>A graph of dependencies would not do, since a read of an absent key does not say which delete
 * it follows. Unique values keep the search nearly linear: a value is never overwritten while one
 * of its readers still needs a place.
 */
final class SerialSearch {
  static final int MAX_POINTS = 200_000;

  /** A partial order, and what the keys hold after it. Neither changes once the point is made. */
  private record Point(BitSet placed, List<LedgerValue> values) {}

  private final List<LedgerCall> calls;
  private final Map<LedgerAccess, List<Integer>> readers = new HashMap<>();
  private final ArrayDeque<Point> untried = new ArrayDeque<>();
  private final Set<Point> reached = new HashSet<>();

  private SerialSearch(List<LedgerCall> history) {
    Set<LedgerAccess> seen =
        history.stream()
            .flatMap(call -> call.reads().stream())
            .map(LedgerAccess::withoutVersion)
            .collect(toSet());
    // A call of unknown outcome explains nothing unless something that it wrote was read.
    calls =
        history.stream()
            .filter(
                call ->
                    call.isDone()
                        || (call.mayBeDone()
                            && call.writes().stream()
                                .map(LedgerAccess::withoutVersion)
                                .anyMatch(seen::contains)))
            .sorted(comparingLong(LedgerCall::startNs))
            .toList();
    for (int i = 0; i < calls.size(); i++) {
      for (LedgerAccess read : calls.get(i).reads()) {
        if (calls.get(i).isDone() && !read.value().isAbsent()) {
          readers.computeIfAbsent(read.withoutVersion(), first -> new ArrayList<>()).add(i);
        }
      }
    }
  }

  /** A ledger is one object, so its calls are strictly serializable if it is linearizable. */
  static Verdict judge(List<LedgerCall> history, int maxPoints) {
    SerialSearch search = new SerialSearch(history);
    search.untried.push(
        new Point(new BitSet(), Collections.nCopies(LedgerKey.COUNT, LedgerValue.ABSENT)));
    while (!search.untried.isEmpty()) {
      if (search.reached.size() > maxPoints) {
        return Verdict.UNDECIDED;
      }
      if (!search.expand(search.untried.pop())) {
        return Verdict.LINEARIZABLE;
      }
    }
    return Verdict.NOT_LINEARIZABLE;
  }

  /** Returns false if no call still needs a place. */
  private boolean expand(Point point) {
    ArrayDeque<Integer> candidates = new ArrayDeque<>();
    long firstEndNs = Long.MAX_VALUE;
    for (int i = point.placed.nextClearBit(0);
        i < calls.size() && calls.get(i).startNs() <= firstEndNs;
        i = point.placed.nextClearBit(i + 1)) {
      LedgerCall call = calls.get(i);
      if (call.isDone()) {
        firstEndNs = Math.min(firstEndNs, call.endNs());
      }
      if (!call.reads().stream()
          .allMatch(read -> read.value().equals(point.values.get(read.key().index())))) {
        continue;
      }
      if (call.writes().isEmpty()) {
        // A call that only reads, and fits here, need not be tried anywhere else.
        place(point, i);
        return true;
      }
      candidates.push(i);
    }
    candidates.forEach(index -> place(point, index));
    return firstEndNs != Long.MAX_VALUE;
  }

  private void place(Point from, int index) {
    BitSet placed = (BitSet) from.placed.clone();
    placed.set(index);
    List<LedgerValue> values = new ArrayList<>(from.values);
    for (LedgerAccess write : calls.get(index).writes()) {
      LedgerAccess lost =
          new LedgerAccess(write.key(), values.set(write.key().index(), write.value()), 0);
      if (!readers.getOrDefault(lost, List.of()).stream().allMatch(placed::get)) {
        return;
      }
    }
    Point next = new Point(placed, values);
    if (reached.add(next)) {
      untried.push(next);
    }
  }
}
