package io.batonkv.server.cluster;

import static org.junit.jupiter.api.Assertions.assertEquals;

import io.batonkv.protocol.map.ClusterMap;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;

final class VoterPlannerTest {
  @Test
  void theVoteComesBackFromANodeThatDiedBeforeRatisTookIt() {
    MapBuilder next = new MapBuilder(ClusterMap.ofOne(1, Rehearsal.member(1).withVote(true), 3, 1));
    ShardRoles.admit(next, Rehearsal.member(2));
    next.put(next.member(1).drained());
    VoterPlanner.plan(next, Set.of(), Set.of(1L), 1);
    assertEquals(Set.of(2L), VoterPlanner.of(next.build()));

    ShardRoles.markDown(next, 2);
    VoterPlanner.plan(next, Set.of(), Set.of(1L), 1);
    assertEquals(Set.of(1L), VoterPlanner.of(next.build()));
  }

  @Test
  void votersAreGivenOldestFirst() {
    MapBuilder next = new MapBuilder(ClusterMap.ofOne(1, Rehearsal.member(2).withVote(true), 3, 1));
    ShardRoles.admit(next, Rehearsal.member(3));
    ShardRoles.admit(next, Rehearsal.member(1));
    VoterPlanner.plan(next, Set.of(), Set.of(2L), 2);
    assertEquals(List.of(2L, 3L, 1L), List.copyOf(VoterPlanner.of(next.build())));
  }
}
