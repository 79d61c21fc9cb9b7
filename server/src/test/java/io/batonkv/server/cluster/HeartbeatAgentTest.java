package io.batonkv.server.cluster;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.Member;
import io.batonkv.server.raft.Register;
import io.batonkv.server.simulation.VirtualClock;
import io.batonkv.server.time.ClusterClock;
import io.batonkv.server.time.SavedTime;
import io.batonkv.transport.link.Loop;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** One agent in virtual time, whose leader grants every heartbeat. */
final class HeartbeatAgentTest {
  private static final long LEASE_NS = 1000;
  private static final long TICK_NS = LEASE_NS / 40;
  private static final long LEADER = 2;
  private static final Member SELF =
      new Member(1, "node1:1", "", 1, LEASE_NS, 1, 0, Member.State.UP, false, true, false);

  private final VirtualClock clock = new VirtualClock();
  private final Loop loop = new Loop(clock::nowNs);
  private final Workers workers = new Workers();
  private long lastBeatNs;
  private final Register follower = following();
  private final HeartbeatAgent agent =
      new HeartbeatAgent(
          new ControlContext(
              loop,
              Runnable::run,
              () -> follower,
              this::grant,
              SELF.id(),
              new ClusterClock(clock::nowNs, clock::wallMs, SavedTime.NONE)),
          SELF,
          map(10),
          false,
          workers);

  @BeforeEach
  void enter() {
    agent.enter();
  }

  @Test
  void aSlowWorkerHoldsTheLeaseBackButNotTheHeartbeats() {
    runFor(LEASE_NS);
    long leaseEndNs = workers.leaseEndNs;
    workers.hung = true;
    agent.offer(map(11));
    runFor(2 * LEASE_NS);
    assertTrue(lastBeatNs > clock.nowNs() - LEASE_NS / 5);
    assertEquals(leaseEndNs, workers.leaseEndNs);

    workers.resume();
    assertEquals(lastBeatNs + LEASE_NS, workers.leaseEndNs);
  }

  @Test
  void aClusterRecoveredFromAnOlderMapIsNotObeyed() {
    runFor(LEASE_NS);
    long beatNs = lastBeatNs;
    agent.offer(ShardRoles.recovered(map(9), SELF.id()));
    runFor(LEASE_NS);
    assertEquals(List.of(AgentListener.Dismissal.RECOVERED_FROM_OLDER_MAP), workers.dismissals);
    assertEquals(List.of(), workers.maps);
    assertEquals(0, workers.leaseEndNs);
    assertEquals(beatNs, lastBeatNs);
  }

  @Test
  void aClusterRecoveredFromTheSameMapIsFollowed() {
    ClusterMap recovered = ShardRoles.recovered(map(10), SELF.id());
    agent.offer(recovered);
    assertEquals(List.of(), workers.dismissals);
    assertEquals(List.of(recovered), workers.maps);
  }

  private void runFor(long ns) {
    for (long left = ns; left > 0; left -= TICK_NS) {
      clock.advance(TICK_NS);
      agent.tick();
      loop.doWork();
    }
  }

  private CompletableFuture<byte[]> grant(long node, byte[] heartbeat) {
    lastBeatNs = clock.nowNs();
    return CompletableFuture.completedFuture(
        new ControlReply(node, node, true, true, "", null).encode());
  }

  private static ClusterMap map(long version) {
    return new MapBuilder(ClusterMap.ofOne(1, SELF, 1, 1)).build(version, 0);
  }

  /** An agent asks its register only who leads. */
  private static Register following() {
    return (Register)
        Proxy.newProxyInstance(
            Register.class.getClassLoader(),
            new Class<?>[] {Register.class},
            (proxy, method, arguments) -> {
              assertEquals("leader", method.getName());
              return LEADER;
            });
  }

  private static final class Workers implements AgentListener {
    final List<ClusterMap> maps = new ArrayList<>();
    final List<Dismissal> dismissals = new ArrayList<>();
    private final List<Runnable> owed = new ArrayList<>();
    boolean hung;
    long leaseEndNs;

    void resume() {
      hung = false;
      owed.forEach(Runnable::run);
      owed.clear();
    }

    @Override
    public void onMap(ClusterMap map) {
      maps.add(map);
    }

    @Override
    public void applyMap(ClusterMap map, Runnable done) {
      owed.add(done);
      if (!hung) {
        resume();
      }
    }

    @Override
    public void resign(Runnable done) {
      done.run();
    }

    @Override
    public void setLeaseEnd(long endNs) {
      leaseEndNs = endNs;
    }

    @Override
    public long lastVersion() {
      return 0;
    }

    @Override
    public void onDismissed(Dismissal why) {
      dismissals.add(why);
    }
  }
}
