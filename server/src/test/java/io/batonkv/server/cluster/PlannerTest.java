package io.batonkv.server.cluster;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;

import io.batonkv.protocol.map.ClusterMap;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;

final class PlannerTest {
  @Test
  void aLateHeartbeatDoesNotBringBackANodeThatWasRemoved() {
    FailureDetector watch = new FailureDetector(0, Rehearsal.NO_COMPLAINTS);
    Planner planner = new Planner(watch, 1);
    ClusterMap alone = new Rehearsal(1).map();
    watch.onHeartbeat(
        new Heartbeat(Rehearsal.member(2), 0, true, alone.version(), 0, Rehearsal.CLOCK, List.of()),
        0);
    ClusterMap joined = planner.plan(alone, Set.of(1L), 0);
    assertEquals("", planner.remove(joined, 2, false));
    ClusterMap removed = planner.plan(joined, Set.of(1L), 0);
    assertNull(removed.member(2));
    assertNull(planner.plan(removed, Set.of(1L), 0).member(2));
  }
}
