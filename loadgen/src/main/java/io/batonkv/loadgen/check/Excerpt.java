package io.batonkv.loadgen.check;

import static java.util.Comparator.comparingLong;

import java.util.ArrayList;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;

/**
 * Parts of a history that are linearizable whenever the whole is. Simply dropping a write would not
 * do, since a read of its value would then look wrong. So an excerpt starts from any state, and
 * keeps the other writes that may fall within it, without their answers.
 */
public final class Excerpt {
  private static final int READS_IN_A_TAIL = 4;

  private static final int MAX_SET_ASIDE = 12;

  private Excerpt() {}

  /** The end of a history, against which later reads of a key that is left alone can be judged. */
  public static List<HistoryOperation> tail(List<HistoryOperation> history) {
    long fromNs =
        history.stream()
            .filter(op -> op.isAnswered() && op.request().kind() == ObservedRequest.Kind.GET)
            .sorted(comparingLong(HistoryOperation::startNs).reversed())
            .limit(READS_IN_A_TAIL)
            .mapToLong(HistoryOperation::startNs)
            .min()
            .orElse(Long.MIN_VALUE);
    List<HistoryOperation> kept =
        history.stream().filter(op -> op.isAnswered() && op.endNs() >= fromNs).toList();
    for (List<HistoryOperation> choice : List.of(withExpiringSources(kept, history), kept)) {
      List<HistoryOperation> tail = around(choice, history, Long.MAX_VALUE);
      if (tail.size() - choice.size() <= MAX_SET_ASIDE) {
        return tail;
      }
    }
    // A call that took seconds reaches back over too many writes to search, so it is left out.
    return around(
        kept.stream().filter(op -> op.startNs() >= fromNs).toList(), history, Long.MAX_VALUE);
  }

  /** The kept operations, which are answered ones of the history, and the writes among them. */
  static List<HistoryOperation> around(
      List<HistoryOperation> kept, List<HistoryOperation> history) {
    return around(
        kept,
        history,
        kept.stream().mapToLong(HistoryOperation::endNs).max().orElse(Long.MIN_VALUE));
  }

  /** Only its write says when an entry that was read is to expire. */
  private static List<HistoryOperation> withExpiringSources(
      List<HistoryOperation> kept, List<HistoryOperation> history) {
    return history.stream()
        .filter(
            op ->
                kept.contains(op)
                    || (op.answer().outcome() == ObservedReply.Outcome.YES
                        && kept.stream()
                            .anyMatch(
                                read ->
                                    read.answer().expires()
                                        && op.request().sets(read.answer().number()))))
        .toList();
  }

  private static List<HistoryOperation> around(
      List<HistoryOperation> kept, List<HistoryOperation> history, long toNs) {
    long fromNs = kept.stream().mapToLong(HistoryOperation::startNs).min().orElse(Long.MAX_VALUE);
    Set<HistoryOperation> isKept = Collections.newSetFromMap(new IdentityHashMap<>());
    isKept.addAll(kept);
    List<HistoryOperation> excerpt = new ArrayList<>(kept);
    for (HistoryOperation other : history) {
      if (other.mayHaveWritten()
          && other.startNs() <= toNs
          && other.deadlineNs() >= fromNs
          && !isKept.contains(other)) {
        excerpt.add(other.withoutAnswer());
      }
    }
    return excerpt;
  }
}
