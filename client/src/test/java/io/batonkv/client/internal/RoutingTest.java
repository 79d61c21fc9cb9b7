package io.batonkv.client.internal;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.client.internal.ScriptedCluster.Node;
import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.region.Bucket;
import io.batonkv.protocol.region.RegionLayout;
import io.batonkv.protocol.region.ShardLayout;
import io.batonkv.protocol.wire.Operation;
import io.batonkv.protocol.wire.Status;
import io.batonkv.transport.link.RegionMemory;
import io.batonkv.transport.link.Rig;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Where a session sends its calls as nodes fail and the map changes. Times are virtual. */
class RoutingTest {
  private static final long TIMEOUT_MS = ScriptedCluster.TIMEOUT.toMillis();

  private ScriptedCluster cluster = new ScriptedCluster(1, 3);
  private Session session = cluster.connect(cluster.directory("node1:1"));

  @Test
  void eachCallTakesOneHopOnOneLinkPerNodeAndThenNothingIsSent() {
    assertEquals(List.of(1, 0, 0), links());
    assertEquals(List.of(1L, 2L, 3L, 1L), Stream.of(0, 1, 2, 3).map(this::answererOf).toList());
    cluster.pass(1000);

    assertEquals(List.of(1, 1, 1), links());
    assertEquals(4, cluster.asked(Operation.GET));
    assertEquals(1, cluster.asked(Operation.MAP));
  }

  @ParameterizedTest
  @ValueSource(strings = {"killed", "paused", "paused before it is dialled"})
  void callsFollowAFailoverWithin100Ms(String fault) {
    if (!fault.endsWith("dialled")) {
      answererOf(1);
    }
    if (fault.equals("killed")) {
      node(2).kill();
    } else {
      node(2).pause();
    }
    CompletableFuture<Call> write = increment(1);
    CompletableFuture<Call> read = get(1);
    cluster.pass(1500);
    assertFalse(write.isDone());
    cluster.publish(shard -> node(3));
    cluster.pass(100);

    assertEquals(1, succeeded(write).number());
    assertEquals(3, succeeded(read).number());
    node(2).revive();
    cluster.pass(100);
    assertEquals(1, cluster.counters[1]);
  }

  @Test
  void aLateReplyFromTheOldPrimaryIsNotTakenForTheNewOnes() {
    answererOf(1);
    answererOf(2);
    node(2).pause();
    node(3).pause();
    CompletableFuture<Call> write = increment(1);
    cluster.publish(shard -> node(3));
    cluster.pass(400);
    node(2).revive();
    cluster.pass(100);
    assertEquals(1, node(2).moved);
    node(3).revive();
    cluster.pass(1);

    assertEquals(1, succeeded(write).number());
    assertEquals(1, node(3).asked.get(Operation.INCREMENT));
    assertEquals(List.of(1, 1, 1), links());
  }

  @Test
  void writesStuckAtOneNodeHoldUpNoOther() {
    answererOf(1);
    node(2).pause();
    List<CompletableFuture<Call>> stuck =
        Stream.generate(() -> increment(1)).limit(NodeLink.MAX_WRITES + 10).toList();
    CompletableFuture<Call> other = increment(2);
    cluster.pass(1);

    assertEquals(1, succeeded(other).number());
    assertEquals(NodeLink.MAX_WRITES, node(2).asked.get(Operation.INCREMENT));
    node(2).revive();
    cluster.pass(1);
    stuck.forEach(RoutingTest::succeeded);
  }

  @Test
  void aNewerMapIsFetchedAtOnceAndAnOlderOneNeverTaken() {
    node(3).pause();
    cluster.publish(shard -> node(2));
    assertEquals(2, answererOf(0));
    ClusterMap stale = node(3).known;
    node(3).revive();
    node(3).known = stale;
    node(2).pause();
    CompletableFuture<Call> read = get(0);
    cluster.pass(500);

    assertFalse(read.isDone());
    assertTrue(node(3).asked.get(Operation.MAP) > 1);
    assertEquals(1, node(1).moved);
  }

  @ParameterizedTest
  @CsvSource({
    "MOVED, UNAVAILABLE, no node is serving shard 1",
    "TOO_FEW_COPIES, UNAVAILABLE, --min-in-sync",
    "INTERRUPTED, OUTCOME_UNKNOWN, may or may not"
  })
  void aWriteThatIsTurnedAwayIsRetriedWithPausesUntilItsDeadline(
      Status refusal, CallFailure.Kind kind, String words) {
    node(2).refusal = refusal;
    CompletableFuture<Call> write = increment(1);
    cluster.pass(TIMEOUT_MS);

    assertEquals(kind, failed(write).kind());
    assertTrue(failed(write).message().contains(words), failed(write).message());
    int tries = cluster.asked(Operation.INCREMENT);
    assertTrue(tries > TIMEOUT_MS / 50 && tries < TIMEOUT_MS / 30, tries + " tries");
    assertEquals(refusal == Status.INTERRUPTED ? 1 : 0, cluster.counters[1]);
  }

  @Test
  void oneUnansweredCopyLeavesAWriteInDoubtWhateverFollows() {
    answererOf(1);
    node(2).pause();
    node(3).refusal = Status.MOVED;
    CompletableFuture<Call> write = increment(1);
    cluster.publish(shard -> node(3));
    cluster.pass(TIMEOUT_MS);

    assertEquals(CallFailure.Kind.OUTCOME_UNKNOWN, failed(write).kind());
  }

  @Test
  void aShardWithNoPrimaryWaitsForOne() {
    cluster.publish(shard -> null);
    CompletableFuture<Call> read = get(0);
    cluster.pass(1000);
    cluster.publish(shard -> node(2));
    cluster.pass(50);

    assertEquals(2, succeeded(read).number());
    assertEquals(2, cluster.asked(Operation.GET));
  }

  @ParameterizedTest
  @ValueSource(strings = {"is alone", "another cluster", "is 000000000003, not 000000000002"})
  void aStrangerAtAMembersAddressGetsNoCall(String words) {
    switch (words) {
      case "is alone" -> node(2).known = null;
      case "another cluster" -> node(2).cluster++;
      default -> {
        node(3).address = node(2).address;
        node(2).kill();
      }
    }
    CompletableFuture<Call> write = increment(1);
    cluster.pass(TIMEOUT_MS);

    assertTrue(failed(write).message().contains(words), failed(write).message());
    assertEquals(0, cluster.asked(Operation.INCREMENT));
  }

  @Test
  void aChangedAddressIsFollowedAndARemovedMembersLinkClosed() {
    List.of(1, 2).forEach(this::answererOf);
    node(2).cut();
    node(2).address = "elsewhere:1";
    node(3).member = false;
    cluster.publish(shard -> node(1 + shard % 2));
    CompletableFuture<Call> read = get(1);
    cluster.pass(100);

    assertEquals(2, succeeded(read).number());
    assertEquals(List.of(1, 1, 0), links());
  }

  @Test
  void whenEveryMemberHasMovedASeedFindsThem() {
    session = cluster.connect(cluster.directory("node1:1", "spare:1"));
    cluster.nodes.forEach(Node::cut);
    cluster.nodes.forEach(node -> node.address = node.id == 3 ? "spare:1" : "new" + node.address);
    cluster.publish(shard -> node(2));
    CompletableFuture<Call> read = get(0);
    cluster.pass(400);

    assertEquals(2, succeeded(read).number());
    cluster.pass(400);
    assertEquals(List.of(0, 1, 0), links());
  }

  @Test
  void connectingPassesOverSeedsThatAreDeadOrSilent() {
    node(1).kill();
    node(2).pause();
    List<CallFailure> outcomes = new ArrayList<>();
    cluster.open(cluster.directory("node1:1", "node2:1", "node3:1")).connect(outcomes::add);
    cluster.open(cluster.directory("node1:1", "node2:1")).connect(outcomes::add);
    cluster.pass(TIMEOUT_MS);

    assertNull(outcomes.get(0));
    assertEquals(
        "node1:1 refused; cannot connect to node2:1: no answer within the time-out",
        outcomes.get(1).message());
  }

  @Test
  void sessionsOfOneLoopShareAMapAndItsFetches() {
    ClusterView shared = cluster.directory("node1:1");
    List<Session> sessions = Stream.generate(() -> cluster.connect(shared)).limit(20).toList();
    assertEquals(2, cluster.asked(Operation.MAP));
    node(1).pause();
    List<CompletableFuture<Call>> reads = new ArrayList<>();
    for (Session each : sessions) {
      session = each;
      reads.add(get(0));
    }
    cluster.pass(400);
    cluster.publish(shard -> node(2));
    cluster.pass(50);

    reads.forEach(read -> assertEquals(2, succeeded(read).number()));
    assertTrue(cluster.asked(Operation.MAP) < 20, cluster.asked(Operation.MAP) + " fetches");
  }

  @Test
  void aLoneNodeIsNeverAskedForAMapUntilItHasBecomeACluster() {
    cluster = new ScriptedCluster(1, 1);
    session = cluster.connect(cluster.directory("node1:1"));
    node(1).pause();
    CompletableFuture<Call> slow = increment(1);
    cluster.pass(1000);
    node(1).revive();
    cluster.pass(1);
    succeeded(slow);
    assertEquals(0, cluster.asked(Operation.MAP));
    cluster.nodes.add(cluster.new Node(2));
    cluster.publish(shard -> node(1 + shard % 2));

    assertEquals(List.of(2L, 1L), Stream.of(1, 0).map(this::answererOf).toList());
    assertEquals(List.of(1, 1), links());
  }

  @Test
  void aClientOfAClusterOfOneCarriesOnWithWhateverRestartsThere() {
    cluster = new ScriptedCluster(1, 1);
    cluster.publish(shard -> node(1));
    session = cluster.connect(cluster.directory("node1:1"));
    node(1).cut();
    node(1).known = null;
    CompletableFuture<Call> write = increment(0);
    cluster.pass(100);

    assertEquals(1, succeeded(write).number());
  }

  @Test
  void aLeaseTellsOfANewerMapAndAnEmptyOneIsNotAskedForInALoop() {
    cluster.wire.expose(ScriptedCluster.BLANK);
    node(2).leaseNs = 0;
    IntStream.range(0, 50).forEach(i -> answererOf(1));
    assertEquals(1, cluster.asked(Operation.LEASE));
    assertEquals(0, session.counters().reads());
    cluster.publish(shard -> node(shard == 1 ? 2 : 3));
    cluster.pass(20);
    answererOf(1);

    assertEquals(3, answererOf(0));
    assertEquals(0, node(1).moved);
  }

  @Test
  void aReadVerifiesOnlyInTheEpochThatTheMapGivesItsShard() {
    RegionLayout layout = new RegionLayout(node(2).id);
    RegionMemory memory = Rig.fullRegion(RegionLayout.FIRST_PAGES_BYTES);
    cluster.wire.expose(memory);
    cluster.publish(shard -> node(2));
    // Shard 1 has been node 2's since version 2 of the map, and shard 0 since version 3.
    for (int shard : List.of(0, 1)) {
      ShardLayout buckets = layout.of(shard);
      for (long at = 0; at < ShardLayout.POSITIONS; at = buckets.endOfBucket(at)) {
        long place = buckets.placeOf(at);
        new Bucket()
            .wrap(memory.pieceAt(place), (int) place, buckets.bucketBytes())
            .seal(buckets.seed(place), layout.mask(2));
      }
    }
    answererOf(1);
    answererOf(1);
    assertEquals(1, session.counters().oneSidedGets());

    assertEquals(2, answererOf(0));
    assertEquals(1, session.counters().oneSidedGets());
  }

  @Test
  void underRandomFaultsEveryCallSucceedsAndEveryWriteCountsOnce() {
    LongStream.range(0, 20).forEach(this::endureFaults);
  }

  private void endureFaults(long seed) {
    SplittableRandom random = new SplittableRandom(seed);
    cluster = new ScriptedCluster(seed, 4);
    cluster.wire.expose(ScriptedCluster.BLANK);
    session = cluster.connect(cluster.directory("node1:1"));
    List<CompletableFuture<Call>> calls = new ArrayList<>();
    for (int round = 0; round < 6; round++) {
      Node victim = node(1 + random.nextInt(4));
      traffic(random, calls);
      switch (random.nextInt(4)) {
        case 0 -> victim.kill();
        case 1 -> victim.pause();
        case 2 -> victim.cut();
        default -> victim.refusal = Status.INTERRUPTED;
      }
      traffic(random, calls);
      cluster.pass(random.nextInt(300));
      int shift = random.nextInt(3);
      cluster.publish(shard -> node(1 + (int) (victim.id + (shard + shift) % 3) % 4));
      traffic(random, calls);
      cluster.pass(random.nextInt(300));
      victim.refusal = null;
      victim.revive();
    }
    cluster.pass(600);

    calls.forEach(call -> assertNull(call.getNow(null).failure(), "seed " + seed));
    assertEquals(calls.size() / 2, LongStream.of(cluster.counters).sum(), "seed " + seed);
  }

  /** Leaves some of it in mid-flight. */
  private void traffic(SplittableRandom random, List<CompletableFuture<Call>> calls) {
    for (int i = 0; i < 4; i++) {
      calls.add(increment(random.nextInt(8)));
      calls.add(get(random.nextInt(8)));
      IntStream.range(0, random.nextInt(10)).forEach(step -> cluster.wire.step());
    }
  }

  private Node node(int id) {
    return cluster.nodes.get(id - 1);
  }

  private List<Integer> links() {
    return cluster.nodes.stream().map(node -> node.links.size()).toList();
  }

  /** With no time passing. */
  private long answererOf(int shard) {
    CompletableFuture<Call> read = get(shard);
    cluster.wire.settle();
    return succeeded(read).number();
  }

  private CompletableFuture<Call> get(int shard) {
    return submit(Operation.GET, shard);
  }

  private CompletableFuture<Call> increment(int shard) {
    return submit(Operation.INCREMENT, shard);
  }

  private CompletableFuture<Call> submit(Operation operation, int shard) {
    CompletableFuture<Call> done = new CompletableFuture<>();
    Call call = new Call(ended -> assertTrue(done.complete(ended)));
    session.submit(call.prepare(operation, 1, 0).key(ScriptedCluster.keyOf(shard)));
    return done;
  }

  private static Call succeeded(CompletableFuture<Call> call) {
    assertNull(failed(call));
    return call.join();
  }

  private static CallFailure failed(CompletableFuture<Call> call) {
    assertTrue(call.isDone());
    return call.join().failure();
  }
}
