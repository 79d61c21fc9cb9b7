package io.batonkv.loadgen.check;

import static java.util.Comparator.comparingLong;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.groupingBy;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/**
 * Reduces a ledger's history that has no serial order to a few reads and writes that have none
 * either. Leaving out a read never makes a right history wrong. Nor does leaving out a write,
 * together with every read that may have been of it.
 */
final class SerialExample {
  /** Reducing takes many searches, and one that gives up only leaves the example larger. */
  private static final int MAX_POINTS = 10_000;

  /** A read or a write of the history's call of that number. */
  private record Step(int call, boolean writes, LedgerAccess access) {}

  private final List<LedgerCall> calls;
  private final List<Step> steps = new ArrayList<>();
  private final Map<Step, List<Step>> sources = new HashMap<>();

  private SerialExample(List<LedgerCall> history) {
    calls =
        history.stream()
            .filter(LedgerCall::mayBeDone)
            .sorted(comparingLong(LedgerCall::startNs))
            .toList();
    for (int i = 0; i < calls.size(); i++) {
      for (LedgerAccess read : calls.get(i).reads()) {
        steps.add(new Step(i, false, read));
      }
      for (LedgerAccess write : calls.get(i).writes()) {
        steps.add(new Step(i, true, write));
      }
    }
    Map<LedgerKey, List<Step>> writes =
        steps.stream().filter(Step::writes).collect(groupingBy(step -> step.access.key()));
    for (Step read : steps) {
      if (!read.writes) {
        List<Step> ofKey = writes.getOrDefault(read.access.key(), List.of());
        sources.put(read, ofKey.stream().filter(write -> mayBeSource(write, read, ofKey)).toList());
      }
    }
  }

  static List<LedgerCall> of(List<LedgerCall> history) {
    SerialExample example = new SerialExample(history);
    List<Step> kept = example.steps;
    for (int run = kept.size() / 2; run > 1; run /= 2) {
      kept = example.withoutRuns(kept, run);
    }
    for (int before = Integer.MAX_VALUE; kept.size() < before; ) {
      before = kept.size();
      kept = example.withoutRuns(kept, 1);
    }
    return example.excerpt(kept);
  }

  /** Drops each run of so many steps without which the rest is still wrong. */
  private List<Step> withoutRuns(List<Step> failing, int run) {
    List<Step> kept = failing;
    for (int end = kept.size(); end > 0; end -= run) {
      List<Step> fewer = new ArrayList<>(kept);
      fewer.subList(Math.max(0, end - run), end).clear();
      if (SerialSearch.judge(excerpt(fewer), MAX_POINTS) == Verdict.NOT_LINEARIZABLE) {
        kept = fewer;
      }
    }
    return kept;
  }

  private List<LedgerCall> excerpt(List<Step> kept) {
    Set<Step> isKept = new HashSet<>(kept);
    Map<Integer, LedgerCall> parts = new TreeMap<>();
    for (Step step : kept) {
      if (step.writes || isKept.containsAll(requireNonNull(sources.get(step)))) {
        LedgerCall part =
            parts.computeIfAbsent(
                step.call, i -> calls.get(i).with(new ArrayList<>(), new ArrayList<>()));
        (step.writes ? part.writes() : part.reads()).add(step.access);
      }
    }
    return List.copyOf(parts.values());
  }

  /** A delete cannot be what a read saw if it began too late, or a put surely fell between them. */
  private boolean mayBeSource(Step write, Step read, List<Step> writesOfKey) {
    if (!write.access.value().equals(read.access.value())) {
      return false;
    }
    if (!read.access.value().isAbsent()) {
      return true;
    }
    LedgerCall deleter = calls.get(write.call);
    LedgerCall reader = calls.get(read.call);
    return !isBefore(reader, deleter)
        && writesOfKey.stream()
            .filter(other -> !other.access.value().isAbsent())
            .map(put -> calls.get(put.call))
            .noneMatch(put -> isBefore(deleter, put) && isBefore(put, reader));
  }

  private static boolean isBefore(LedgerCall first, LedgerCall second) {
    return first.isDone() && first.endNs() < second.startNs();
  }
}
