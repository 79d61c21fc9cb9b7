package io.batonkv.transport.link;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class LoopTest {
  private long nowNs;
  private final Loop loop = new Loop(() -> nowNs);

  @Test
  void timersFireInOrderThroughAnyMixOfMovesAndCancels() {
    SplittableRandom random = new SplittableRandom(5);
    Map<Integer, Long> due = new HashMap<>();
    List<Long> fired = new ArrayList<>();
    List<Timer> timers =
        IntStream.range(0, 100).mapToObj(i -> new Timer(() -> fired.add(due.remove(i)))).toList();
    for (int step = 0; step < 2000; step++) {
      int i = random.nextInt(timers.size());
      if (random.nextInt(4) == 0) {
        due.remove(i);
        loop.cancel(timers.get(i));
      } else {
        due.put(i, random.nextLong(1000));
        loop.schedule(timers.get(i), due.get(i));
      }
    }
    List<Long> expected = due.values().stream().sorted().toList();
    nowNs = 1000;
    loop.doWork();

    assertEquals(expected, fired);
    assertEquals(Loop.NEVER, loop.nextDeadlineNs());
  }

  @Test
  void deferredWorkRunsOncePerPass() {
    AtomicInteger runs = new AtomicInteger();
    Deferred work = new Deferred(runs::incrementAndGet);
    loop.defer(work);
    loop.defer(work);
    loop.doWork();
    loop.doWork();

    assertEquals(1, runs.get());
  }

  @Test
  void aThreadFallingAsleepMissesNoTask() throws Exception {
    SplittableRandom random = new SplittableRandom(3);
    try (LoopThread thread = new LoopThread("test")) {
      for (int i = 0; i < 3000; i++) {
        LockSupport.parkNanos(random.nextInt(120_000));
        assertTrue(Rig.await(CompletableFuture.supplyAsync(thread::isCurrent, thread)));
      }
    }
  }

  @Test
  void aThreadThatWasInterruptedStillSleeps() throws Exception {
    AtomicInteger passes = new AtomicInteger();
    try (LoopThread thread = new LoopThread("test")) {
      thread.await(
          () -> {
            thread.add(
                () -> {
                  passes.incrementAndGet();
                  return 0;
                });
            Thread.currentThread().interrupt();
          });
      Rig.eventually(
          "it sleeps",
          () -> {
            int before = passes.get();
            Thread.sleep(200);
            return passes.get() == before;
          });
    }
  }
}
