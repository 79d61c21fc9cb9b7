package io.batonkv.loadgen.check;

import io.batonkv.loadgen.check.ObservedReply.Outcome;
import io.batonkv.loadgen.check.ObservedRequest.Kind;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** Tries every order of a history, and shares no logic with the search. The key starts absent. */
final class BruteForce {
  /** Stands in an order for the expiry of whatever entry the key then has. */
  private static final HistoryOperation EXPIRY = HistoryOperation.newKey(Long.MIN_VALUE + 1);

  /** One write's entry, the write that gave it an expiry, and what is known of its version. */
  private record Written(long value, HistoryOperation expiring, Set<Long> is, Set<Long> isNot) {
    Written(long value, HistoryOperation expiring) {
      this(value, expiring, new HashSet<>(), new HashSet<>());
    }
  }

  private BruteForce() {}

  static boolean isLinearizable(List<HistoryOperation> history) {
    List<HistoryOperation> left = new ArrayList<>(history);
    left.removeIf(op -> op.answer().outcome() == Outcome.FAILED);
    return extend(new ArrayList<>(), left);
  }

  private static boolean extend(List<HistoryOperation> order, List<HistoryOperation> left) {
    if (!isLegal(order, left)) {
      return false;
    }
    if (left.stream().allMatch(BruteForce::isUnknown)) {
      return true;
    }
    if (extend(Stream.concat(order.stream(), Stream.of(EXPIRY)).toList(), left)) {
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

  private static boolean isLegal(List<HistoryOperation> order, List<HistoryOperation> left) {
    List<Written> all = new ArrayList<>();
    Written entry = null;
    for (int i = 0; i < order.size(); i++) {
      HistoryOperation operation = order.get(i);
      HistoryOperation expiring = entry == null ? null : entry.expiring;
      if (operation.equals(EXPIRY)) {
        if (expiring == null
            || Stream.concat(order.stream().skip(i), left.stream())
                .anyMatch(later -> isTooEarly(expiring, later))) {
          return false;
        }
        entry = null;
        continue;
      }
      if (expiring != null && isTooLate(expiring, operation)) {
        return false;
      }
      ObservedRequest request = operation.request();
      ObservedReply answer = operation.answer();
      Kind kind = request.kind();
      boolean yes = answer.outcome() != Outcome.NO;
      boolean legal =
          switch (kind) {
            case GET ->
                entry == null
                    ? !yes
                    : yes
                        && entry.value == answer.number()
                        && answer.expires() == (expiring != null);
            case PUT, INCREMENT -> yes;
            case PUT_IF_ABSENT -> yes == (entry == null);
            case DELETE, EXPIRE, PERSIST -> yes == (entry != null);
            case GET_AND_EXPIRE ->
                yes == (entry != null)
                    && (!yes || isUnknown(operation) || entry.value == answer.number());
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
      } else if (yes && (kind == Kind.PERSIST || kind.setsExpiry())) {
        entry =
            new Written(
                entry.value, kind == Kind.PERSIST ? null : operation, entry.is, entry.isNot);
      } else if (yes && kind != Kind.GET) {
        long base = kind == Kind.INCREMENT && entry != null ? entry.value : 0;
        entry =
            new Written(
                base + request.number(),
                kind == Kind.INCREMENT ? expiring : request.ttl() == null ? null : operation);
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

  /** Whether the call had ended before the write's entry could expire. */
  private static boolean isTooEarly(HistoryOperation write, HistoryOperation call) {
    TimeToLive ttl = write.request().ttl();
    return !call.equals(EXPIRY)
        && !isUnknown(call)
        && call.endNs() - write.startNs() < ttl.ns() - ttl.toleranceNs();
  }

  /** Whether the write's entry had to expire before the call began. */
  private static boolean isTooLate(HistoryOperation write, HistoryOperation call) {
    TimeToLive ttl = write.request().ttl();
    return !isUnknown(write) && call.startNs() - write.endNs() > ttl.ns() + ttl.toleranceNs();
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
