package io.batonkv.server.cluster;

import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.protocol.map.ClusterMap;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;

final class ShardRolesTest {
  @Test
  void aRecoveryLastsUntilNoShardWaitsOrAnotherNodeVotes() {
    Rehearsal cluster = new Rehearsal(3);
    cluster.add(1);
    assertFalse(ShardRoles.isRecoveringOn(cluster.map(), 1));

    ClusterMap started =
        after(
            ShardRoles.recovered(cluster.map(), 1),
            next -> ShardRoles.admit(next, Rehearsal.member(1)));
    assertTrue(ShardRoles.isRecoveringOn(started, 1));
    assertFalse(ShardRoles.isRecoveringOn(started, 2));
    assertFalse(ShardRoles.isRecoveringOn(after(started, next -> ShardRoles.abandon(next, 2)), 1));
    assertFalse(
        ShardRoles.isRecoveringOn(
            after(started, next -> next.put(next.member(2).withVote(true))), 1));
  }

  private static ClusterMap after(ClusterMap map, Consumer<MapBuilder> event) {
    MapBuilder next = new MapBuilder(map);
    event.accept(next);
    ShardRoles.settle(next);
    return next.build();
  }
}
