package io.batonkv.server.cluster;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.Member;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;

/** Chooses which members vote, and lets a drained one go once Ratis no longer counts on it. */
final class VoterPlanner {
  private static final int MOST = 5;

  private VoterPlanner() {}

  /** {@code present} are the voters that Ratis has. */
  static void plan(MapBuilder next, Set<Long> lost, Set<Long> present, long leader) {
    List<Member> staying = next.members.values().stream().filter(m -> !m.draining()).toList();
    Zones zones = new Zones(staying);
    int wanted = countFor(staying, zones);
    List<Long> chosen =
        choose(
            staying.stream().filter(member -> member.voter() || member.isWilling()).toList(),
            wanted,
            soFar ->
                Comparator.comparing((Member member) -> lost.contains(member.id()))
                    .thenComparing(member -> zones.neighbours(member.id(), soFar))
                    .thenComparing(member -> !member.voter())
                    .thenComparing(member -> !member.isAlive())
                    .thenComparing(member -> member.id() != leader));
    List<Long> planned =
        next.members.values().stream().filter(Member::voter).map(Member::id).toList();
    if (chosen.size() == wanted && mostLive(chosen, next)) {
      next.members.replaceAll((id, member) -> member.withVote(chosen.contains(id)));
    } else if (!mostLive(planned, next) && mostLive(present, next)) {
      // They died before Ratis took them. A node starts only once most of the map's voters answer.
      next.members.replaceAll((id, member) -> member.withVote(present.contains(id)));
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

  private static boolean mostLive(Collection<Long> voters, MapBuilder next) {
    return next.members.values().stream()
            .filter(member -> member.isAlive() && voters.contains(member.id()))
            .count()
        > voters.size() / 2;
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

  /**
   * Zones of one, one and three nodes survive the loss of any zone with three voters, but not with
   * five.
   */
  private static int countFor(List<Member> staying, Zones zones) {
    // An even number is no more available than one fewer.
    int most = Math.min(MOST, (staying.size() - 1) | 1);
    return most == MOST && !canSpread(MOST, staying, zones) && canSpread(3, staying, zones)
        ? 3
        : most;
  }

  /** Whether so many voters can be placed with no majority in any one zone. */
  private static boolean canSpread(int voters, List<Member> staying, Zones zones) {
    List<Long> spread =
        choose(
            staying,
            voters,
            soFar -> Comparator.comparing(member -> zones.neighbours(member.id(), soFar)));
    return zones.crowding(spread) < voters / 2;
  }

  /** Takes the first member in an order that depends on those already taken, so many times. */
  private static List<Long> choose(
      List<Member> members, int count, Function<List<Long>, Comparator<Member>> order) {
    List<Long> chosen = new ArrayList<>();
    for (int i = 0; i < count; i++) {
      members.stream()
          .filter(member -> !chosen.contains(member.id()))
          .min(order.apply(chosen))
          .ifPresent(member -> chosen.add(member.id()));
    }
    return chosen;
  }
}
