package io.batonkv.server.simulation.cluster;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * Transactions on a few keys, and a search for a serial order, true to real time, that explains
 * what each one read. A single call counts as a transaction. Every put has a value of its own.
 */
final class SerialHistory {
  static final long ABSENT = 0;

  /**
   * Its end is {@link Attempt#NEVER} if it may take effect at any time after its start, or never.
   */
  record Run(long startNs, long endNs, Map<Integer, Long> reads, Map<Integer, Long> writes) {
    boolean isSure() {
      return endNs != Attempt.NEVER;
    }
  }

  private record State(BitSet placed, List<Long> values) {}

  private final int keys;
  private final List<Run> runs = new ArrayList<>();
  private final Set<State> tried = new HashSet<>();
  private long endNs = Attempt.NEVER;
  private int furthest;

  SerialHistory(int keys) {
    this.keys = keys;
  }

  void add(Run run) {
    if (run.endNs < endNs) {
      runs.add(run);
    } else if (run.startNs <= endNs && !run.writes.isEmpty()) {
      runs.add(new Run(run.startNs, Attempt.NEVER, run.reads, run.writes));
    }
  }

  /** Answers from now on prove nothing. */
  void endAt(long nowNs) {
    endNs = Math.min(endNs, nowNs);
  }

  /**
   * Null if it is strictly serializable; otherwise those around the first that no order explains.
   */
  String violation() {
    Set<Long> read =
        runs.stream().flatMap(run -> run.reads.values().stream()).collect(Collectors.toSet());
    runs.removeIf(run -> !run.isSure() && Collections.disjoint(run.writes.values(), read));
    runs.sort(Comparator.comparingLong(Run::startNs));
    if (search(new BitSet(), Collections.nCopies(keys, ABSENT))) {
      return null;
    }
    return runs.subList(Math.max(0, furthest - 8), Math.min(runs.size(), furthest + 8)).stream()
        .map(Run::toString)
        .collect(Collectors.joining("\n"));
  }

  private boolean search(BitSet placed, List<Long> values) {
    furthest = Math.max(furthest, placed.length());
    // Whatever comes next began before every one that is left had ended.
    long horizonNs = Attempt.NEVER;
    List<Integer> candidates = new ArrayList<>();
    for (int i = placed.nextClearBit(0);
        i < runs.size() && runs.get(i).startNs <= horizonNs;
        i = placed.nextClearBit(i + 1)) {
      horizonNs = Math.min(horizonNs, runs.get(i).endNs);
      if (runs.get(i).reads.entrySet().stream()
          .allMatch(read -> values.get(read.getKey()).equals(read.getValue()))) {
        candidates.add(i);
      }
    }
    if (horizonNs == Attempt.NEVER) {
      return true;
    } else if (!tried.add(new State(placed, values))) {
      return false;
    }
    // One that only reads loses nothing by going as early as it can.
    Optional<Integer> reader =
        candidates.stream().filter(i -> runs.get(i).writes.isEmpty()).findFirst();
    for (int next : reader.map(List::of).orElse(candidates)) {
      BitSet more = (BitSet) placed.clone();
      more.set(next);
      List<Long> after = new ArrayList<>(values);
      runs.get(next).writes.forEach(after::set);
      if (search(more, after)) {
        return true;
      }
    }
    return false;
  }
}
