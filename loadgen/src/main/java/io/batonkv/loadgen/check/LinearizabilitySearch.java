package io.batonkv.loadgen.check;

import static java.util.Comparator.comparingLong;

import io.batonkv.loadgen.check.ObservedRequest.Kind;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Looks, depth first, for an order of one key's operations that agrees with their times and their
 * answers. Every answered operation needs a place in it; a write with no answer may have one, and
 * so may the expiry of an entry.
 *
 * <p>The problem is NP-complete, but unique values and growing versions leave few choices. What
 * remains is exponential in the unanswered writes, so a history should have few.
 */
public final class LinearizabilitySearch {
  /** A point that is kept takes about 300 bytes in a history of a thousand operations. */
  private static final int MAX_POINTS = 1_000_000;

  /**
   * A partial order. {@code placed} indexes the answered operations in it, and {@code spent} the
   * optional writes that it has used. Neither set changes once the point is made.
   */
  private record Point(Progress progress, BitSet spent, long latestStartNs) {}

  private record Progress(BitSet placed, KeyState state) {}

  private final List<HistoryOperation> answered;
  private final List<HistoryOperation> optional;
  private final ArrayDeque<Point> untried = new ArrayDeque<>();
  private final Map<Progress, List<BitSet>> reachedBySpending = new HashMap<>();
  private int points;

  private LinearizabilitySearch(List<HistoryOperation> history) {
    List<HistoryOperation> byStart =
        history.stream().sorted(comparingLong(HistoryOperation::startNs)).toList();
    answered = byStart.stream().filter(HistoryOperation::isAnswered).toList();
    optional = byStart.stream().filter(op -> !op.isAnswered() && op.mayHaveWritten()).toList();
  }

  public static Verdict judge(List<HistoryOperation> history) {
    return judge(history, MAX_POINTS);
  }

  static Verdict judge(List<HistoryOperation> history, int maxPoints) {
    return new LinearizabilitySearch(history).run(maxPoints);
  }

  private Verdict run(int maxPoints) {
    reach(new Point(new Progress(new BitSet(), KeyState.ANYTHING), new BitSet(), Long.MIN_VALUE));
    while (!untried.isEmpty()) {
      Point point = untried.pop();
      if (point.progress.placed.cardinality() == answered.size()) {
        return Verdict.LINEARIZABLE;
      }
      if (points > maxPoints) {
        return Verdict.UNDECIDED;
      }
      expand(point);
    }
    return Verdict.NOT_LINEARIZABLE;
  }

  private void expand(Point point) {
    BitSet placed = point.progress.placed;
    KeyState state = point.progress.state;
    List<Integer> candidates = new ArrayList<>();
    long firstEndNs = Long.MAX_VALUE;
    for (int i = placed.nextClearBit(0);
        i < answered.size() && answered.get(i).startNs() <= firstEndNs;
        i = placed.nextClearBit(i + 1)) {
      long version = answered.get(i).answer().version();
      if (version != 0 && version < state.version()) {
        return;
      }
      candidates.add(i);
      firstEndNs = Math.min(firstEndNs, answered.get(i).endNs());
    }
    for (int i : candidates) {
      if (costsNothing(point, answered.get(i))) {
        slot(point, i);
        return;
      }
    }
    // The last to be pushed is tried first: answered before optional, and older before newer.
    for (int i = 0; i < optional.size() && optional.get(i).startNs() <= firstEndNs; i++) {
      if (!hasEarlierTwin(point, i)) {
        spend(point, i);
      }
    }
    KeyState expired = state.expiredBy(firstEndNs);
    if (expired != null) {
      reach(new Point(new Progress(placed, expired), point.spent, point.latestStartNs));
    }
    for (int i = candidates.size() - 1; i >= 0; i--) {
      slot(point, candidates.get(i));
    }
  }

  /** A read that fits here, and shuts out no optional write, need not be tried anywhere else. */
  private boolean costsNothing(Point point, HistoryOperation operation) {
    KeyState state = point.progress.state;
    if (operation.mayHaveWritten() || !state.equals(state.after(operation))) {
      return false;
    }
    for (int i = 0; i < optional.size(); i++) {
      if (canSpend(point, i) && optional.get(i).deadlineNs() < operation.startNs()) {
        return false;
      }
    }
    return true;
  }

  /** Unknown deletes all do the same, and so do persists, so they may as well be spent in order. */
  private boolean hasEarlierTwin(Point point, int index) {
    Kind kind = optional.get(index).request().kind();
    if ((kind != Kind.DELETE && kind != Kind.PERSIST)
        || optional.get(index).deadlineNs() != Long.MAX_VALUE) {
      return false;
    }
    for (int i = point.spent.nextClearBit(0); i < index; i = point.spent.nextClearBit(i + 1)) {
      if (optional.get(i).request().kind() == kind
          && optional.get(i).deadlineNs() == Long.MAX_VALUE) {
        return true;
      }
    }
    return false;
  }

  private boolean canSpend(Point point, int index) {
    return !point.spent.get(index) && optional.get(index).deadlineNs() >= point.latestStartNs;
  }

  private void slot(Point from, int index) {
    HistoryOperation operation = answered.get(index);
    KeyState next = from.progress.state.after(operation);
    if (next != null) {
      Progress progress = new Progress(with(from.progress.placed, index), next);
      reach(new Point(progress, from.spent, Math.max(from.latestStartNs, operation.startNs())));
    }
  }

  private void spend(Point from, int index) {
    HistoryOperation operation = optional.get(index);
    KeyState next = canSpend(from, index) ? from.progress.state.after(operation) : null;
    if (next != null) {
      long latestStartNs = Math.max(from.latestStartNs, operation.startNs());
      reach(
          new Point(
              new Progress(from.progress.placed, next), with(from.spent, index), latestStartNs));
    }
  }

  /** Drops a point if the same progress was made with only some of its optional writes. */
  private void reach(Point point) {
    List<BitSet> ways = reachedBySpending.computeIfAbsent(point.progress, p -> new ArrayList<>(1));
    points++;
    for (BitSet spent : ways) {
      if (isSubset(spent, point.spent)) {
        return;
      }
    }
    ways.add(point.spent);
    untried.push(point);
  }

  private static boolean isSubset(BitSet some, BitSet all) {
    int missing = some.nextSetBit(0);
    while (missing >= 0 && all.get(missing)) {
      missing = some.nextSetBit(missing + 1);
    }
    return missing < 0;
  }

  private static BitSet with(BitSet set, int index) {
    BitSet copy = (BitSet) set.clone();
    copy.set(index);
    return copy;
  }
}
