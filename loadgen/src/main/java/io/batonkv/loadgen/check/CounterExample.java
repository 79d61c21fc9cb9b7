package io.batonkv.loadgen.check;

import static java.util.Comparator.comparingLong;

import java.util.ArrayList;
import java.util.List;
import java.util.function.IntPredicate;

/**
 * Why a history is not linearizable.
 *
 * @param core answers that cannot all be right, whatever the key held before them
 * @param otherWrites how many more writes may fall among them. No outcome of those explains the
 *     core.
 * @param sources the writes, outside the core, of the values that it read
 */
public record CounterExample(
    List<HistoryOperation> core, int otherWrites, List<HistoryOperation> sources) {
  /** Shrinking takes many searches, and one that gives up only leaves the example larger. */
  private static final int MAX_POINTS = 100_000;

  /** The history must be one that is not linearizable. */
  public static CounterExample of(List<HistoryOperation> history) {
    List<HistoryOperation> core = thin(shortestSuffix(shortestPrefix(history), history), history);
    List<HistoryOperation> sources =
        history.stream()
            .filter(write -> !core.contains(write))
            .filter(write -> core.stream().anyMatch(read -> isSource(write, read)))
            .toList();
    return new CounterExample(core, Excerpt.around(core, history).size() - core.size(), sources);
  }

  public long startNs() {
    return core.get(0).startNs();
  }

  public long endNs() {
    return core.stream().mapToLong(HistoryOperation::endNs).max().orElseThrow();
  }

  private static List<HistoryOperation> shortestPrefix(List<HistoryOperation> history) {
    List<HistoryOperation> byEnd =
        history.stream()
            .filter(HistoryOperation::isAnswered)
            .sorted(comparingLong(HistoryOperation::endNs))
            .toList();
    return byEnd.subList(0, fewest(byEnd.size(), n -> fails(byEnd.subList(0, n), history)));
  }

  private static List<HistoryOperation> shortestSuffix(
      List<HistoryOperation> prefix, List<HistoryOperation> history) {
    List<HistoryOperation> byStart =
        prefix.stream().sorted(comparingLong(HistoryOperation::startNs)).toList();
    int size = byStart.size();
    return byStart.subList(
        size - fewest(size, n -> fails(byStart.subList(size - n, size), history)), size);
  }

  private static List<HistoryOperation> thin(
      List<HistoryOperation> failing, List<HistoryOperation> history) {
    List<HistoryOperation> core = new ArrayList<>(failing);
    for (int i = core.size() - 1; i >= 0; i--) {
      HistoryOperation dropped = core.remove(i);
      if (!fails(core, history)) {
        core.add(i, dropped);
      }
    }
    return List.copyOf(core);
  }

  /** Bisects for the least count that is enough, given that {@code all} is. */
  private static int fewest(int all, IntPredicate isEnough) {
    int tooFew = 0;
    int enough = all;
    while (enough - tooFew > 1) {
      int middle = (tooFew + enough) >>> 1;
      if (isEnough.test(middle)) {
        enough = middle;
      } else {
        tooFew = middle;
      }
    }
    return enough;
  }

  private static boolean fails(List<HistoryOperation> kept, List<HistoryOperation> history) {
    return LinearizabilitySearch.judge(Excerpt.around(kept, history), MAX_POINTS)
        == Verdict.NOT_LINEARIZABLE;
  }

  private static boolean isSource(HistoryOperation write, HistoryOperation read) {
    return read.request().kind().readsValue()
        && read.answer().outcome() == ObservedReply.Outcome.YES
        && write.request().sets(read.answer().number());
  }
}
