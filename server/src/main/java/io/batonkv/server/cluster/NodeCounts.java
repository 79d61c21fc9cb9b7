package io.batonkv.server.cluster;

import io.batonkv.protocol.map.Member;
import java.util.function.LongPredicate;
import org.agrona.collections.Long2LongCounterMap;

/** A count for each node. Ties go to the first, so the same map always gives the same plan. */
final class NodeCounts {
  private final Long2LongCounterMap counts = new Long2LongCounterMap(0);

  int of(long node) {
    return (int) counts.get(node);
  }

  void add(long node, int count) {
    counts.addAndGet(node, count);
  }

  /** {@link Member#NONE} if none of the nodes is fit. */
  long lightest(Iterable<Long> nodes, LongPredicate fit) {
    return least(nodes, fit, 1);
  }

  long heaviest(Iterable<Long> nodes, LongPredicate fit) {
    return least(nodes, fit, -1);
  }

  private long least(Iterable<Long> nodes, LongPredicate fit, int sign) {
    long best = Member.NONE;
    int bestCount = Integer.MAX_VALUE;
    for (long node : nodes) {
      int count = sign * of(node);
      if (count < bestCount && fit.test(node)) {
        best = node;
        bestCount = count;
      }
    }
    return best;
  }
}
