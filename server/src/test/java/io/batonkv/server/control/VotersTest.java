package io.batonkv.server.control;

import static org.junit.jupiter.api.Assertions.assertEquals;

import io.batonkv.client.internal.cluster.ClusterMap;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;

final class VotersTest {
  @Test
  void votersAreGivenOldestFirst() {
    NextMap next = new NextMap(ClusterMap.ofOne(1, Rehearsal.member(2).withVote(true), 3, 1));
    Roles.admit(next, Rehearsal.member(3));
    Roles.admit(next, Rehearsal.member(1));
    Voters.plan(next, Set.of(), Set.of(2L), 2);
    assertEquals(List.of(2L, 3L, 1L), List.copyOf(Voters.of(next.build())));
  }
}
