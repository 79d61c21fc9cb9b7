package io.batonkv.loadgen.study;

import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.client.internal.Call;
import io.batonkv.client.internal.Session;
import io.batonkv.loadgen.model.Nic;
import io.batonkv.loadgen.model.NicProfile;
import io.batonkv.loadgen.model.ScriptedModel;
import io.batonkv.loadgen.report.Result;
import io.batonkv.protocol.wire.Operation;
import io.batonkv.protocol.wire.Stripe;
import io.batonkv.server.serve.Rails;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Production sessions and a production worker on modelled NICs, so every figure is exact. */
@Tag("untimed")
class RailsTest {
  private static final NicProfile NIC = NicProfile.of("cx5");
  private static final long HITS = 200_000;
  private static final ByteBuffer KEY = ByteBuffer.wrap(new byte[] {1});
  private static final Railway.Load HEAVY = new Railway.Load("c", 16 << 10, 16, 8);

  @Test
  void oneLargeValueAtATimeUsesEveryRail() throws IOException {
    for (String workload : List.of("c", "write")) {
      double one = Railway.striping(NIC, 1, workload, 1, HITS);
      double four = Railway.striping(NIC, 4, workload, 1, HITS);
      assertTrue(four >= 3.2 * one, workload + ": " + four / one);
    }
  }

  @Test
  void linksLeaveACrowdedRailAndThenStay() throws IOException {
    try (Railway even = new Railway(NIC, 4, HITS);
        Railway crowded = new Railway(NIC, 4, HITS)) {
      crowded.node.crowd(true);
      double share = crowded.run(HEAVY).opsPerSecond() / even.run(HEAVY).opsPerSecond();
      assertTrue(share >= 0.9, "share " + share);
      assertEquals(0, even.moves());
      assertTrue(crowded.moves() <= HEAVY.clients(), crowded.moves() + " moves");

      crowded.model.runUntil(crowded.model.nowNs() + SECONDS.toNanos(1));
      assertEquals(List.of(4L, 4L, 4L, 4L), crowded.perRail(Rails.Rail::links));
    }
  }

  @Test
  void aLinkWhoseQueueIsFullOfReadsStillReports() throws IOException {
    try (Railway railway = new Railway(NIC, 2, 1000)) {
      railway.node.crowd(true);
      railway.run(new Railway.Load("c", 64, 2, 128));
      assertEquals(1, railway.moves());
    }
  }

  @Test
  void smallOperationsWaitNoLongerOnFourRails() throws IOException {
    Railway.Load large = new Railway.Load("c", 1 << 20, 4, 4);
    assertTrue(Railway.smallP99(NIC, 4, large, HITS) <= Railway.smallP99(NIC, 1, large, HITS));
  }

  @Test
  void valuesOfAnyLengthComeBackWhole() throws IOException {
    SplittableRandom random = new SplittableRandom(1);
    int stripe = Stripe.DEFAULT_BYTES;
    try (Railway railway = new Railway(NIC, 3, HITS)) {
      Session session = railway.model.addClient().connect(railway.node);
      for (int length :
          new int[] {stripe, stripe + 1, stripe + 4095, stripe + 4096, 1_000_003, 16 << 20, 0}) {
        byte[] bytes = new byte[length + 3];
        random.nextBytes(bytes);
        ByteBuffer value = ByteBuffer.wrap(bytes, 3, length);
        long version = railway.call(session, call -> call.put(KEY, value, 0)).version();
        CompletableFuture<Boolean> same = new CompletableFuture<>();
        Call.Listener compare =
            call ->
                same.complete(
                    call.version() == version
                        && call.valueBuffer()
                            .slice(call.valueOffset(), call.valueLength())
                            .equals(value));
        session.submit(new Call(compare).get(KEY));
        assertTrue(railway.model.await(same), length + " bytes");
      }
      railway.node.nics().forEach(nic -> assertTrue(nic.bytes() > 10 << 20));

      assertEquals(List.of(1L, 1L, 1L), railway.perRail(Rails.Rail::links));
      railway.model.runUntil(railway.model.nowNs() + SECONDS.toNanos(31));
      assertEquals(List.of(1L, 0L, 0L), railway.perRail(Rails.Rail::links));
    }
  }

  @Test
  void aBurstOfLargeWritesIsSentOnce() throws IOException {
    ByteBuffer value = ByteBuffer.allocate(4 << 20);
    int writes = 30;
    try (Railway railway = new Railway(NIC, 2, HITS)) {
      Session session = railway.model.addClient().connect(railway.node);
      List<CompletableFuture<Call>> calls =
          Stream.generate(CompletableFuture<Call>::new).limit(writes).toList();
      calls.forEach(done -> session.submit(new Call(done::complete).put(KEY, value, 0)));
      calls.forEach(done -> assertNull(railway.model.await(done).failure()));
      long bytes = railway.node.nics().stream().mapToLong(Nic::bytes).sum();
      assertEquals(writes, bytes / value.capacity());
    }
  }

  @Test
  void aLostRailsWorkGoesOnAndTheRailIsUsedOnceItReturns() throws IOException {
    for (int lost = 0; lost < 2; lost++) {
      try (Railway railway = new Railway(NIC, 2, 2 * HITS)) {
        CompletableFuture<Result> run = railway.start(new Railway.Load("a", 600_000, 2, 4));
        Nic nic = railway.node.nics().get(lost);
        railway.model.runUntil(railway.model.nowNs() + HITS * NIC.hitNs());
        railway.node.lose(lost);
        railway.model.runUntil(railway.model.nowNs() + HITS * NIC.hitNs());
        long bytes = nic.bytes();
        railway.node.restore(lost);
        assertTrue(railway.model.await(run).ops() > 0);
        assertTrue(nic.bytes() > bytes + (1 << 20), "rail " + lost);
      }
    }
  }

  @Test
  void aStripedGetHasItsExpiry() throws IOException {
    try (Railway railway = new Railway(NIC, 2, HITS)) {
      Session session = railway.model.addClient().connect(railway.node);
      ByteBuffer value = ByteBuffer.allocate(300_000);
      for (long ttlMs : new long[] {3_600_000, 0}) {
        railway.call(session, call -> call.put(KEY, value, ttlMs));
        long expiresAtMs = ttlMs == 0 ? 0 : NANOSECONDS.toMillis(railway.model.nowNs()) + ttlMs;
        // The first large GETs go whole, while the link on the other rail is being made.
        for (int i = 0; i < 3; i++) {
          railway.call(session, call -> call.get(KEY));
        }
        List<Long> before = railway.node.nics().stream().map(Nic::bytes).toList();
        long seenMs = railway.call(session, call -> call.get(KEY)).expiresAtMs();

        assertEquals((double) expiresAtMs, (double) seenMs, ttlMs == 0 ? 0 : 1);
        for (int rail = 0; rail < 2; rail++) {
          assertTrue(railway.node.nics().get(rail).bytes() - before.get(rail) > 100_000);
        }
      }
    }
  }

  @Test
  void aStripedWriteTakesEffectOnceWheneverItsRailIsLost() throws IOException {
    ByteBuffer value = ByteBuffer.allocate(300_000);
    try (Railway railway = new Railway(NIC, 2, HITS)) {
      ScriptedModel model = railway.model;
      Session session = model.addClient().connect(railway.node);
      long version = railway.call(session, call -> call.put(KEY, value, 0)).version();
      for (int step = 0; step < 200; step++) {
        long expected = version;
        CompletableFuture<Call> done = new CompletableFuture<>();
        session.submit(
            new Call(done::complete).prepare(Operation.PUT, expected, 0).key(KEY).value(value));
        model.runUntil(model.nowNs() + 500L * (step / 2));
        railway.node.lose(step % 2);
        Call call = model.await(done);
        // A second effect would take a second version, or be refused for its condition.
        assertTrue(call.failure() == null && call.found(), "step " + step);
        version = call.version();
        assertEquals(expected + 1, version);
        railway.node.restore(step % 2);
        model.runUntil(model.nowNs() + SECONDS.toNanos(2));
        for (int i = 0; i < 2; i++) {
          version = railway.call(session, again -> again.put(KEY, value, 0)).version();
        }
        assertEquals(List.of(1L, 1L), railway.perRail(Rails.Rail::links), "step " + step);
      }
    }
  }
}
