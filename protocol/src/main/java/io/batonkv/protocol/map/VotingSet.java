package io.batonkv.protocol.map;

import java.util.Collection;
import java.util.List;
import java.util.function.LongPredicate;
import java.util.stream.Stream;

/**
 * The copies of a shard on which its safety rests.
 *
 * @param quorum how many of them must have a write before it is committed
 */
public record VotingSet(List<Long> nodes, int quorum) {
  public VotingSet {
    nodes = List.copyOf(nodes);
  }

  public boolean has(long node) {
    return nodes.contains(node);
  }

  public int count(LongPredicate which) {
    int count = 0;
    for (long node : nodes) {
      count += which.test(node) ? 1 : 0;
    }
    return count;
  }

  /** Any so many copies include one of every quorum. */
  public int promotionQuorum() {
    return nodes.size() - quorum + 1;
  }

  /**
   * Whether these copies are sure to include the best that there is. A suspect counts for nothing,
   * unless every copy is among them.
   */
  public boolean mayPromoteWith(LongPredicate heard, Collection<Long> suspects) {
    return !nodes.isEmpty()
        && (count(node -> heard.test(node) && !suspects.contains(node)) >= promotionQuorum()
            || count(heard) == nodes.size());
  }

  public VotingSet with(long node, int newQuorum) {
    return new VotingSet(Stream.concat(nodes.stream(), Stream.of(node)).toList(), newQuorum);
  }

  public VotingSet without(long node, int newQuorum) {
    return new VotingSet(nodes.stream().filter(each -> each != node).toList(), newQuorum);
  }
}
