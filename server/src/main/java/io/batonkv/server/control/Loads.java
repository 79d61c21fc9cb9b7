package io.batonkv.server.control;

import io.batonkv.client.internal.cluster.Member;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Stream;

/** A count for each node. Ties go to the first, so the same map always gives the same plan. */
final class Loads {
  private final Map<Long, Integer> counts = new HashMap<>();

  int of(long node) {
    return counts.getOrDefault(node, 0);
  }

  void add(long node, int count) {
    counts.merge(node, count, Integer::sum);
  }

  /** {@link Member#NONE} if there are no nodes. */
  long lightest(Stream<Long> nodes) {
    return nodes.min(Comparator.comparingInt(this::of)).orElse(Member.NONE);
  }

  long heaviest(Stream<Long> nodes) {
    return nodes.max(Comparator.comparingInt(this::of)).orElse(Member.NONE);
  }
}
