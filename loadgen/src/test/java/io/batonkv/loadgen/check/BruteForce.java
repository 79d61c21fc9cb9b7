package io.batonkv.loadgen.check;

import io.batonkv.loadgen.check.ObservedReply.Outcome;
import io.batonkv.loadgen.check.ObservedRequest.Kind;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Tries every order of a history, and shares no logic with the search. The key starts absent. */
final class BruteForce {
  /** One write's entry, and what the order says of its version. */
  private record Written(long value, Set<Long> is, Set<Long> isNot) {
    Written(long value) {
      this(value, new HashSet<>(), new HashSet<>());
    }
  }

  private BruteForce() {}

  static boolean isLinearizable(List<HistoryOperation> history) {
    List<HistoryOperation> left = new ArrayList<>(history);
    left.removeIf(op -> op.answer().outcome() == Outcome.FAILED);
    return extend(new ArrayList<>(), left);
  }

  private static boolean extend(List<HistoryOperation> order, List<HistoryOperation> left) {
    if (!isLegal(order)) {
      return false;
    }
    if (left.stream().allMatch(BruteForce::isUnknown)) {
      return true;
    }
    for (int i = 0; i < left.size(); i++) {
      List<HistoryOperation> rest = new ArrayList<>(left);
      HistoryOperation next = rest.remove(i);
      List<HistoryOperation> longer = new ArrayList<>(order);
      longer.add(next);
      if (rest.stream().noneMatch(op -> !isUnknown(op) && op.endNs() < next.startNs())
          && extend(longer, rest)) {
        return true;
      }
    }
    return false;
  }

  private static boolean isUnknown(HistoryOperation operation) {
    return operation.answer().outcome() == Outcome.UNKNOWN;
  }

  private static boolean isLegal(List<HistoryOperation> order) {
    List<Written> all = new ArrayList<>();
    Written entry = null;
    for (HistoryOperation operation : order) {
      ObservedRequest request = operation.request();
      ObservedReply answer = operation.answer();
      Kind kind = request.kind();
      boolean yes = answer.outcome() != Outcome.NO;
      boolean legal =
          switch (kind) {
            case GET -> entry == null ? !yes : yes && entry.value == answer.number();
            case PUT, INCREMENT -> yes;
            case PUT_IF_ABSENT -> yes == (entry == null);
            case DELETE -> yes == (entry != null);
            case COMPARE_AND_SET, DELETE_VERSION -> entry != null || !yes;
          };
      if (!legal) {
        return false;
      }
      if (entry != null && (kind == Kind.COMPARE_AND_SET || kind == Kind.DELETE_VERSION)) {
        (yes ? entry.is : entry.isNot).add(request.version());
      }
      if (yes && (kind == Kind.DELETE || kind == Kind.DELETE_VERSION)) {
        entry = null;
      } else if (yes && kind != Kind.GET) {
        long base = kind == Kind.INCREMENT && entry != null ? entry.value : 0;
        entry = new Written(base + request.number());
        all.add(entry);
        if (kind == Kind.INCREMENT && !isUnknown(operation) && entry.value != answer.number()) {
          return false;
        }
      }
      if (answer.version() != 0) {
        entry.is.add(answer.version());
      }
    }
    return versionsGrow(all);
  }

  private static boolean versionsGrow(List<Written> all) {
    long highest = 0;
    for (Written written : all) {
      for (long version : written.is) {
        if (written.is.size() > 1 || version <= highest || written.isNot.contains(version)) {
          return false;
        }
        highest = version;
      }
    }
    return true;
  }
}
