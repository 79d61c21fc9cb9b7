package io.batonkv.server.control;

import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.client.internal.cluster.ClusterMap;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;

final class RolesTest {
  @Test
  void aRecoveryLastsUntilNoShardWaitsOrAnotherNodeVotes() {
    Rehearsal cluster = new Rehearsal(3);
    cluster.add(1);
    assertFalse(Roles.isRecoveringOn(cluster.map(), 1));

    ClusterMap started =
        after(Roles.recovered(cluster.map(), 1), next -> Roles.admit(next, Rehearsal.member(1)));
    assertTrue(Roles.isRecoveringOn(started, 1));
    assertFalse(Roles.isRecoveringOn(started, 2));
    assertFalse(Roles.isRecoveringOn(after(started, next -> Roles.abandon(next, 2)), 1));
    assertFalse(
        Roles.isRecoveringOn(after(started, next -> next.put(next.member(2).withVote(true))), 1));
  }

  private static ClusterMap after(ClusterMap map, Consumer<NextMap> event) {
    NextMap next = new NextMap(map);
    event.accept(next);
    Roles.settle(next);
    return next.build();
  }
}
