package io.batonkv.server.raft;

import java.util.HashSet;
import java.util.Set;

/**
 * The nodes of which a majority must agree. During a change of voters, both sets must.
 *
 * @param former the voters before a change that is under way, and otherwise empty
 */
record Quorum(Set<Long> voters, Set<Long> former) {
  static Quorum of(Set<Long> voters) {
    return new Quorum(voters, Set.of());
  }

  Set<Long> all() {
    if (former.isEmpty()) {
      return voters;
    }
    Set<Long> all = new HashSet<>(voters);
    all.addAll(former);
    return all;
  }

  boolean isMetBy(Set<Long> nodes) {
    return isMajority(nodes, voters) && (former.isEmpty() || isMajority(nodes, former));
  }

  private static boolean isMajority(Set<Long> nodes, Set<Long> of) {
    return of.stream().filter(nodes::contains).count() > of.size() / 2;
  }
}
