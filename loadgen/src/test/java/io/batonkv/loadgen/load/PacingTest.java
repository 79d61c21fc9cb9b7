package io.batonkv.loadgen.load;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.transport.link.Loop;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class PacingTest {
  private static final long MS = 1_000_000;

  private long nowNs;
  private final Loop loop = new Loop(() -> nowNs);
  private final DriverCounts tally = new DriverCounts(1);
  private final List<Long> dueNs = new ArrayList<>();
  private int room;

  private final PacedClients client =
      new PacedClients() {
        @Override
        public int count() {
          return 1;
        }

        @Override
        public int freeSlots(int index) {
          return room;
        }

        @Override
        public void startNext(int index, long atNs) {
          room--;
          dueNs.add(atNs);
        }
      };

  @Test
  void anOperationThatWaitedBehindAStallKeepsTheTimeItWasDue() {
    room = 1;
    Pacing pacing = open(1000, Plan.Arrivals.EVEN);
    runUntil(10 * MS);
    finishOne(pacing, false);
    finishOne(pacing, false);
    assertEquals(List.of(0L, MS, 2 * MS), dueNs);
    pacing.stop(nowNs);
    assertEquals(List.of(11L, 8L), List.of(tally.due, tally.unsent));
  }

  @Test
  void aFullBacklogDropsAndCountsWhatArrives() {
    open(1, Plan.Arrivals.EVEN);
    runUntil(99_500 * MS);
    assertEquals(List.of(100L, 39L), List.of(tally.due, tally.unsent));
  }

  @Test
  void aTimetableTooFastForTheThreadIsStillCountedInFull() {
    Pacing pacing = open(1_000_000_000, Plan.Arrivals.EVEN);
    nowNs = 1000 * MS;
    loop.doWork();
    pacing.stop(nowNs);
    assertEquals(1_000_000_000, tally.unsent);
  }

  @Test
  void poissonArrivalsHaveTheRateAndExponentialGaps() {
    room = Integer.MAX_VALUE;
    open(100_000, Plan.Arrivals.POISSON);
    runUntil(1000 * MS);
    assertEquals(100_000, dueNs.size(), 1500);
    long longGaps =
        IntStream.range(1, dueNs.size())
            .filter(i -> dueNs.get(i) - dueNs.get(i - 1) > 10_000)
            .count();
    assertEquals(Math.exp(-1), (double) longGaps / dueNs.size(), 0.01);
  }

  @Test
  void aClosedLoopReplacesASuccessAtOnceAndAFailureAfterARest() {
    room = 2;
    Pacing pacing = new ClosedLoop(loop, client);
    pacing.start();
    finishOne(pacing, false);
    assertEquals(0, room);
    finishOne(pacing, true);
    assertEquals(1, room);
    runUntil(1000 * MS);
    assertEquals(0, room);
    assertTrue(dueNs.get(3) > 0);
  }

  private Pacing open(long rate, Plan.Arrivals arrivals) {
    Mix reads = new Mix(1, 0, 0, 0);
    Plan plan =
        new Plan(reads, Distribution.UNIFORM, 1, 0, 1, 1, 0, 1, 1, rate, arrivals, 0, false, 1);
    Pacing pacing =
        new OpenLoop(loop, client, plan, new DriverShare(0, 1), tally, new SplittableRandom(1));
    pacing.start();
    return pacing;
  }

  private void finishOne(Pacing pacing, boolean failed) {
    room++;
    pacing.onFinished(0, failed, nowNs);
  }

  private void runUntil(long endNs) {
    while (loop.nextDeadlineNs() <= endNs) {
      nowNs = loop.nextDeadlineNs();
      loop.doWork();
    }
    nowNs = endNs;
  }
}
