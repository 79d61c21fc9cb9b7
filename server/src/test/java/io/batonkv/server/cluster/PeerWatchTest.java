package io.batonkv.server.cluster;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.Member;
import io.batonkv.server.cluster.PeerReport.Condition;
import io.batonkv.server.raft.Register;
import io.batonkv.transport.link.Loop;
import java.io.IOException;
import java.lang.reflect.Proxy;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Three voters that do nothing but call each other and keep their stamps. */
final class PeerWatchTest {
  private final Loop loop = new Loop(() -> 0);
  private final Map<Long, Map<Long, Long>> disks = new HashMap<>();
  private final Map<Long, PeerWatch> running = new HashMap<>();
  private final Map<Long, Stamps> stamps = new HashMap<>();
  private final List<Long> foundOld = new ArrayList<>();
  private Set<Long> ratisVoters = Set.of(1L, 2L, 3L);

  /** Only its voters are asked for. */
  private final Register ratis =
      (Register)
          Proxy.newProxyInstance(
              Register.class.getClassLoader(),
              new Class<?>[] {Register.class},
              (proxy, method, arguments) -> ratisVoters);

  private ClusterMap map;
  private boolean disksFull;

  @BeforeEach
  void startAll() {
    Rehearsal cluster = new Rehearsal(3);
    cluster.add(2);
    map = cluster.map();
    start(1, 2, 3);
    run(3);
  }

  @Test
  void anyTwoAreTrustedAfterACrashOfAllButOneAloneIsNot() {
    disksFull = true;
    run(3);
    running.clear();
    start(1);
    run(10);
    assertEquals(Condition.UNCHECKED, running.get(1L).condition());
    start(3);
    run(1);
    assertEquals(Condition.WELL, running.get(1L).condition());
    assertEquals(Condition.WELL, running.get(3L).condition());
    assertEquals(List.of(), foundOld);
  }

  @Test
  void theVotersThatRatisHasAreEnoughIfTheSavedMapsAreGone() {
    running.clear();
    ratisVoters = Set.of(1L);
    start(1);
    run(10);
    assertEquals(Condition.WELL, running.get(1L).condition());
  }

  @Test
  void aCopyThatWasTakenWhileTheNodeRanIsFoundOutEachTimeThatItIsRestored() {
    Map<Long, Long> copy = disks.get(1L);
    run(3);
    for (int restores = 1; restores <= 2; restores++) {
      running.clear();
      disks.put(1L, copy);
      start(1, 2, 3);
      run(3);
      assertEquals(restores, foundOld.stream().filter(node -> node == 1).count());
      assertEquals(Condition.UNCHECKED, running.get(1L).condition());
      assertEquals(Condition.WELL, running.get(2L).condition());
    }
  }

  @Test
  void aRestoredNodeCannotCatchUpByStartingAndRunningAlone() {
    Map<Long, Long> copy = disks.get(1L);
    run(3);
    running.clear();
    disks.put(1L, copy);
    for (int starts = 0; starts < 10; starts++) {
      start(1);
      run(10);
    }
    start(2);
    run(1);
    assertEquals(List.of(1L), foundOld);
  }

  @Test
  void onePeerThatRanWithItIsEnough() {
    running.remove(2L);
    Map<Long, Long> copy = disks.get(1L);
    run(3);
    running.clear();
    disks.put(1L, copy);
    start(1, 2, 3);
    run(1);
    assertEquals(List.of(1L), foundOld);
  }

  @Test
  void aLeadersAnswerIsNotEnoughUntilSomeVoterHasComparedTheStamp() {
    running.clear();
    start(1);
    run(10);
    running.get(1L).checkDirectory(true);
    assertEquals(Condition.UNCHECKED, running.get(1L).condition());
  }

  private void start(long... nodes) {
    for (long node : nodes) {
      stamps.put(
          node,
          new Stamps(
              node,
              disks.getOrDefault(node, Map.of()),
              (latest, done) -> {
                if (!disksFull) {
                  disks.put(node, latest);
                }
                done.accept(!disksFull);
              }));
      Member self =
          new Member(node, "node:1", "", 1, 1000, -1, 0, Member.State.UP, false, false, false);
      ControlContext context =
          new ControlContext(loop, Runnable::run, () -> ratis, this::call, node, null);
      running.put(
          node,
          new PeerWatch(
              context,
              self,
              stamps.get(node),
              new Vitals(loop, 1000),
              () -> map,
              () -> foundOld.add(node)));
    }
  }

  private void run(int leases) {
    for (int i = 0; i < leases; i++) {
      running.values().forEach(watch -> watch.callAll(true));
      running.values().forEach(watch -> watch.checkDirectory(false));
      running.keySet().forEach(node -> stamps.get(node).save(map));
    }
  }

  private CompletableFuture<byte[]> call(long node, byte[] request) {
    ByteBuffer body = ByteBuffer.wrap(request).order(LITTLE_ENDIAN).position(1);
    return running.containsKey(node)
        ? CompletableFuture.completedFuture(
            running.get(node).answer(assertDoesNotThrow(() -> PeerReport.decode(body))))
        : CompletableFuture.failedFuture(new IOException("refused"));
  }
}
