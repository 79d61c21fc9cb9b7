package io.batonkv.server.simulation.cluster;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The calls on one key, and a search for an order that explains them. A write with an unknown
 * outcome may take effect once, at any time after it began, or never.
 */
final class SimulatedHistory {
  private record State(BitSet placed, long value) {}

  private final List<Attempt> attempts = new ArrayList<>();
  private final Map<State, List<BitSet>> tried = new HashMap<>();
  private List<Attempt> known;
  private List<Attempt> unknown;
  private long endNs = Attempt.NEVER;
  private int furthest;

  void add(Attempt attempt) {
    if (attempt.endNs() < endNs) {
      attempts.add(attempt);
    } else if (attempt.startNs() <= endNs && attempt.operation().isWrite()) {
      attempts.add(attempt.ended(Attempt.NEVER, false, 0));
    }
  }

  /** Answers from now on prove nothing. */
  void endAt(long nowNs) {
    endNs = nowNs;
  }

  boolean hasEnded() {
    return endNs != Attempt.NEVER;
  }

  /** Null if it is linearizable; otherwise the calls around the first that no order explains. */
  String violation() {
    attempts.sort(Comparator.comparingLong(Attempt::startNs));
    known = attempts.stream().filter(each -> each.endNs() != Attempt.NEVER).toList();
    unknown = attempts.stream().filter(each -> each.endNs() == Attempt.NEVER).toList();
    if (search(new BitSet(), new BitSet(), Attempt.ABSENT)) {
      return null;
    }
    List<Attempt> around =
        known.subList(Math.max(0, furthest - 6), Math.min(known.size(), furthest + 6));
    return Stream.concat(around.stream(), unknown.stream())
        .map(Attempt::toString)
        .collect(Collectors.joining("\n"));
  }

  private boolean search(BitSet placed, BitSet spent, long value) {
    int first = placed.nextClearBit(0);
    furthest = Math.max(furthest, placed.cardinality());
    if (first == known.size()) {
      return true;
    }
    if (!isNew(placed, spent, value)) {
      return false;
    }
    // Whatever comes next began before every call that is left had ended.
    long horizonNs = Attempt.NEVER;
    int last = first;
    for (;
        last < known.size() && known.get(last).startNs() <= horizonNs;
        last = placed.nextClearBit(last + 1)) {
      horizonNs = Math.min(horizonNs, known.get(last).endNs());
    }
    for (int i = first; i < last; i = placed.nextClearBit(i + 1)) {
      // A call that changes nothing loses nothing by going as early as it can.
      if (known.get(i).after(value) == value) {
        return search(with(placed, i), spent, value);
      }
    }
    for (int i = first; i < last; i = placed.nextClearBit(i + 1)) {
      long next = known.get(i).after(value);
      if (next != Attempt.IMPOSSIBLE && search(with(placed, i), spent, next)) {
        return true;
      }
    }
    for (int i = spent.nextClearBit(0);
        i < unknown.size() && unknown.get(i).startNs() <= horizonNs;
        i = spent.nextClearBit(i + 1)) {
      long next = unknown.get(i).after(value);
      if (next != value && search(placed, with(spent, i), next)) {
        return true;
      }
    }
    return false;
  }

  /** A state that was reached with fewer unknown writes spent had every choice that this has. */
  private boolean isNew(BitSet placed, BitSet spent, long value) {
    List<BitSet> earlier =
        tried.computeIfAbsent(new State(placed, value), state -> new ArrayList<>());
    for (BitSet other : earlier) {
      if (other.stream().allMatch(spent::get)) {
        return false;
      }
    }
    return earlier.add(spent);
  }

  private static BitSet with(BitSet set, int member) {
    BitSet larger = (BitSet) set.clone();
    larger.set(member);
    return larger;
  }
}
