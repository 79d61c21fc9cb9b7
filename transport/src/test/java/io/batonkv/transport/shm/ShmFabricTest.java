package io.batonkv.transport.shm;

import static io.batonkv.transport.link.Rig.await;
import static io.batonkv.transport.link.Rig.randomBytes;
import static io.batonkv.transport.link.Rig.take;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.transport.link.FabricListener;
import io.batonkv.transport.link.OneSided;
import io.batonkv.transport.link.OneSidedContract;
import io.batonkv.transport.link.Poller;
import io.batonkv.transport.link.Probe;
import io.batonkv.transport.link.RegionMapping;
import io.batonkv.transport.link.RegionMemory;
import io.batonkv.transport.link.Rig;
import io.batonkv.transport.link.Slice;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ReadOnlyBufferException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;

class ShmFabricTest extends OneSidedContract {
  @Override
  protected FabricListener listen(RegionMemory unused) throws IOException {
    ShmListener listener = new ShmListener(ShmListener.DEFAULT_PLACE, unused.limit(), null);
    region = listener.region();
    return listener;
  }

  @Test
  void linksShareOneReadOnlyMappingWhichEndsAfterTheLastLinkAndReader() throws Exception {
    ShmListener listener = new ShmListener(ShmListener.DEFAULT_PLACE, 4096, null);
    listener.region().growTo(16);
    try (Rig own = new Rig(listener)) {
      BlockingQueue<Probe> accepted = new LinkedBlockingQueue<>();
      own.onAccepted(link -> accepted.add(new Probe(link)));
      Probe first = await(own.dial(Probe::new));
      Probe second = await(own.dial(Probe::new));
      RegionMapping mapping = first.link.oneSided().mapped();
      assertSame(mapping, second.link.oneSided().mapped());
      assertNull(Rig.take(accepted).link.oneSided());
      assertNull(first.link.transfers());

      own.clientThread.await(first.link::close);
      assertTrue(mapping.enter());
      long withReader = readOnlyMappings();
      own.clientThread.await(second.link::close);
      ByteBuffer piece = mapping.memory().pieceAt(0);
      listener.region().pieceAt(0).putLong(8, 42);
      assertEquals(42, piece.getLong(8));
      assertThrows(ReadOnlyBufferException.class, () -> piece.putLong(8, 0));

      mapping.leave();
      assertFalse(mapping.enter());
      assertEquals(withReader - 1, readOnlyMappings());
    }
  }

  private static long readOnlyMappings() throws IOException {
    return Files.readAllLines(Path.of("/proc/self/maps")).stream()
        .filter(line -> line.contains(" r--s ") && line.contains(ShmListener.DEFAULT_PLACE + "/"))
        .count();
  }

  @Test
  void whatWasSentBeforeACloseArrives() throws Exception {
    Pair pair = connect();
    rig.nodeThread.await(
        () -> {
          pair.node().send(new byte[] {7});
          pair.node().link.close();
        });
    await(pair.client().closed);
    assertArrayEquals(new byte[] {7}, pair.client().messages.poll());
  }

  @Test
  void idleEndsSleepAndAMessageWakesThem() throws Exception {
    Pair pair = connect();
    AtomicLong passes = new AtomicLong();
    Poller counter = counting(passes, 0);
    rig.nodeThread.await(() -> rig.nodeThread.add(counter));
    rig.clientThread.await(() -> rig.clientThread.add(counter));
    for (Probe from : List.of(pair.client(), pair.node())) {
      Rig.eventually(
          "both loops asleep",
          () -> {
            long before = passes.get();
            Thread.sleep(20);
            return passes.get() == before;
          });
      boolean fromClient = from.equals(pair.client());
      (fromClient ? rig.clientThread : rig.nodeThread).await(() -> from.send(new byte[1]));
      take((fromClient ? pair.node() : pair.client()).messages);
    }
    rig.nodeThread.await(() -> rig.nodeThread.remove(counter));
    rig.clientThread.await(() -> rig.clientThread.remove(counter));
  }

  /** Both ends arm their doorbells on random passes, so that arming races with every step. */
  @Test
  void noWakeUpIsLostWheneverTheEndsDozeOff() throws Exception {
    List<ShmPoller> pollers = List.of(pollerOf(connect().client()), pollerOf(connect().node()));
    List<Poller> dozers = List.of(dozer(pollers.get(0), 1), dozer(pollers.get(1), 2));
    for (int i = 0; i < 2; i++) {
      ShmPoller poller = pollers.get(i);
      Poller dozer = dozers.get(i);
      poller.thread.await(() -> poller.thread.add(dozer));
    }
    serveEchoes();
    int[] sizes = new SplittableRandom(3).ints(600, 0, 18).map(shift -> 1 << shift).toArray();
    assertEquals(sizes.length, await(await(call(sizes)).done));

    Pair pair = connect();
    SplittableRandom random = new SplittableRandom(4);
    for (int i = 0; i < 1000; i++) {
      byte[] message = randomBytes(random.nextInt(1, 200), i);
      rig.clientThread.execute(() -> pair.client().send(message));
      assertArrayEquals(message, take(pair.node().messages));
    }
    for (int i = 0; i < 2; i++) {
      ShmPoller poller = pollers.get(i);
      Poller dozer = dozers.get(i);
      poller.thread.await(() -> poller.thread.remove(dozer));
    }
  }

  @Test
  void aLinkThatCooledBesideBusyOnesStillHears() throws Exception {
    AtomicLong passes = new AtomicLong();
    Poller busy = counting(passes, 1);
    rig.nodeThread.await(() -> rig.nodeThread.add(busy));
    List<Pair> pairs = new ArrayList<>();
    while (pairs.size() < 8) {
      pairs.add(connect());
    }
    long cooled = passes.get() + 3 * ShmPoller.PASSES_TO_COOL;
    Rig.eventually("two coolings", () -> passes.get() > cooled);
    for (Pair pair : pairs) {
      rig.clientThread.await(() -> pair.client().send(new byte[1]));
      take(pair.node().messages);
    }
    rig.nodeThread.await(() -> rig.nodeThread.remove(busy));
  }

  @Test
  void readsThatFollowOneAnotherShareAPassAndStarveNoOtherLink() throws Exception {
    Probe greedy = connect().client();
    Probe other = connect().client();
    CompletableFuture<Long> otherRead = new CompletableFuture<>();
    OneSided.Completion again =
        (slice, token) -> {
          greedy.link.oneSided().release(slice);
          greedy.onWritable.run();
        };
    greedy.onWritable =
        () -> {
          while (!otherRead.isDone() && read(greedy, OneSided.MAX_BYTES, again)) {}
        };
    other.onWritable =
        () ->
            read(
                other,
                64,
                (slice, token) -> {
                  other.link.oneSided().release(slice);
                  otherRead.complete(token);
                });
    rig.clientThread.await(
        () -> {
          greedy.onWritable.run();
          other.onWritable.run();
        });
    await(otherRead);

    rig.clientThread.await(
        () -> {
          ShmPoller poller = pollerOf(other);
          while (poller.poll() > 0) {}
          AtomicLong chained = new AtomicLong();
          OneSided.Completion next =
              new OneSided.Completion() {
                @Override
                public void onComplete(Slice slice, long token) {
                  other.link.oneSided().release(slice);
                  if (chained.incrementAndGet() < 10_000) {
                    read(other, 64, this);
                  }
                }
              };
          read(other, 64, next);
          assertEquals(0, chained.get());
          poller.poll();
          assertTrue(chained.get() > 100 && chained.get() < 1000, chained + " in one poll");
          while (poller.poll() > 0) {}
        });
  }

  private static boolean read(Probe end, int bytes, OneSided.Completion completion) {
    Slice slice = end.link.oneSided().take(bytes);
    if (slice != null) {
      end.link.oneSided().readRegion(slice, bytes, 0, completion, 0);
    }
    return slice != null;
  }

  private static Poller counting(AtomicLong passes, int work) {
    return () -> {
      passes.incrementAndGet();
      return work;
    };
  }

  private static ShmPoller pollerOf(Probe end) {
    return ((ShmLink) end.link).poller;
  }

  private static Poller dozer(ShmPoller poller, long seed) {
    SplittableRandom random = new SplittableRandom(seed);
    return () -> {
      if (random.nextInt(3) == 0) {
        poller.beforeSleep();
      }
      return poller.poll();
    };
  }
}
