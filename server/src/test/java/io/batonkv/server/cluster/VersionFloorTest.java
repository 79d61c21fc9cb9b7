package io.batonkv.server.cluster;

import static io.batonkv.server.cluster.VersionFloor.GAP;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.server.engine.Store;
import org.junit.jupiter.api.Test;

final class VersionFloorTest {
  private static final long RELEASED = Store.versionAt(1_800_000_000_000L);

  private final ClusterMap first = ClusterMap.ofOne(1, Rehearsal.member(1).withVote(true), 3, 1);
  private final ClusterMap map = afterReport(first, RELEASED);

  @Test
  void theFloorIsRaisedBeforeANodeIsAGapAboveIt() {
    assertEquals(RELEASED + GAP, map.versionFloor());
    assertSame(map, afterReport(map, map.versionFloor() + GAP / 2));
    long far = map.versionFloor() + GAP / 2 + 1;
    assertEquals(far + GAP, afterReport(map, far).versionFloor());
  }

  @Test
  void aNewEpochRaisesItThoughNobodyKnowsWhatWasIssued() {
    MapBuilder next = new MapBuilder(map);
    ShardRoles.markDown(next, 1);
    assertEquals(map.versionFloor() + GAP, next.build().versionFloor());
  }

  @Test
  void aRecoveryAllowsForThousandsOfEpochsThatItsSurvivorMissed() {
    assertTrue(ShardRoles.recovered(map, 1).versionFloor() > map.versionFloor() + 50_000 * GAP);
  }

  private static ClusterMap afterReport(ClusterMap map, long lastVersion) {
    MapBuilder next = new MapBuilder(map);
    next.lastVersion = lastVersion;
    return next.build();
  }
}
