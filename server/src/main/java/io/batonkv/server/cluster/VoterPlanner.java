package io.batonkv.server.cluster;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.Member;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

/** Chooses which members vote, and lets a drained one go once Ratis no longer counts on it. */
final class VoterPlanner {
  private static final int MOST = 5;

  private VoterPlanner() {}

  /** {@code present} are the voters that Ratis has. */
  static void plan(MapBuilder next, Set<Long> lost, Set<Long> present, long leader) {
    List<Member> staying = next.members.values().stream().filter(m -> !m.draining()).toList();
    // An even number is no more available than one fewer.
    int wanted = Math.min(MOST, (staying.size() - 1) | 1);
    List<Long> chosen =
        staying.stream()
            .filter(member -> member.voter() || member.isWilling())
            .sorted(
                Comparator.comparing((Member member) -> lost.contains(member.id()))
                    .thenComparing(member -> !member.voter())
                    .thenComparing(member -> !member.isAlive())
                    .thenComparing(member -> member.id() != leader))
            .limit(Math.max(0, wanted))
            .map(Member::id)
            .toList();
    long living = chosen.stream().filter(id -> next.member(id).isAlive()).count();
    if (chosen.size() == wanted && living > wanted / 2) {
      next.members.replaceAll((id, member) -> member.withVote(chosen.contains(id)));
    }
    next.members
        .values()
        .removeIf(
            member ->
                member.draining()
                    && !member.voter()
                    && !present.contains(member.id())
                    && next.shardsOn(member.id()).isEmpty());
  }

  /**
   * Oldest member first, the order in which Ratis is to add them. On the way from one voter to
   * three the second is indispensable, and that should not be the node that has only just started.
   */
  static Set<Long> of(ClusterMap map) {
    return map.members().stream()
        .filter(Member::voter)
        .map(Member::id)
        .collect(Collectors.toCollection(LinkedHashSet::new));
  }
}
