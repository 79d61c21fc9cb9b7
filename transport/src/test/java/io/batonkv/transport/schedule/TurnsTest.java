package io.batonkv.transport.schedule;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.transport.link.Loop;
import io.batonkv.transport.rpc.Channel;
import io.batonkv.transport.rpc.ControlStream;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("untimed")
class TurnsTest {
  private static final long MS = MILLISECONDS.toNanos(1);

  /** So long that only turns can get a test's work done. */
  private static final Duration NEVER = Duration.ofHours(1);

  @Test
  void deathsPausesRudenessAndLateMessagesCostNoSlotAndStarveNoOne() {
    for (long seed = 0; seed < 150; seed++) {
      SplittableRandom random = new SplittableRandom(seed);
      int workers = 1 + random.nextInt(2);
      int window = workers + random.nextInt(3);
      Floor floor = new Floor(seed, workers, window, NEVER);
      List<Floor.Client> clients = new ArrayList<>();
      for (int i = 0; i < 8; i++) {
        clients.add(floor.join(1 + random.nextInt(8)));
      }
      floor.new Client(4, Sender::ignoringTurns).read(500);
      floor.new Client(8, client -> TurnsTest::hoarder).read(0);
      floor.run(MS);

      for (int step = 0; step < 6000; step++) {
        if (random.nextInt(40) == 0) {
          misbehave(floor, clients, random);
        }
        floor.step(floor.wire.loop.nowNs() + 20 * MS);
        assertTrue(floor.active() <= window, "seed " + seed);
      }

      clients.forEach(client -> client.pause(false));
      clients.forEach(client -> client.read(300));
      floor.run(SECONDS.toNanos(60));
      assertTrue(clients.stream().allMatch(Floor.Client::isIdle), "seed " + seed);
      assertEquals(0, floor.active(), "seed " + seed);
      assertEquals(0, floor.scheduler.linksWaiting(), "seed " + seed);
      assertEverySlotIsUsable(floor, window);
    }
  }

  @Test
  void busyLinksGetEqualFullTurns() {
    Floor floor = new Floor(1, 1, 2, NEVER);
    List<Floor.Client> clients =
        List.of(floor.join(1), floor.join(2), floor.join(8), floor.join(8), floor.join(16));
    floor.run(MS);
    clients.forEach(client -> client.read(Long.MAX_VALUE));
    floor.run(50 * MS);

    for (Floor.Client client : clients) {
      assertEquals(Set.of(ScheduleSettings.DEFAULT_TURN_OPS), Set.copyOf(client.turnOps));
      assertEquals(
          clients.get(0).turnOps.size(), client.turnOps.size(), 0.2 * client.turnOps.size());
    }
  }

  @Test
  void aDeepLinkKeepsItsTurnUntilMostOfItIsDone() {
    Floor floor = new Floor(1, 1, 1, NEVER);
    Floor.Client deep = floor.join(1000);
    floor.run(MS);
    deep.read(1000);
    while (deep.turnOps.isEmpty()) {
      floor.step(Loop.NEVER);
    }
    assertEquals(ScheduleSettings.DEFAULT_TURN_OPS - 16, deep.done);

    floor.run(50 * MS);
    assertTrue(deep.isIdle());
  }

  @Test
  void aLinkThatRunsDryHandsItsTurnOn() {
    Floor floor = new Floor(1, 1, 1, NEVER);
    Floor.Client first = floor.join(8);
    Floor.Client second = floor.join(8);
    floor.run(MS);
    first.read(10);
    second.read(10);
    floor.run(MS);

    assertEquals(List.of(10), first.turnOps);
    assertEquals(List.of(10), second.turnOps);
  }

  @Test
  void aFewOperationsGoOnPassesAndMoreMustKnock() {
    Floor floor = new Floor(1, 1, 1, NEVER);
    Floor.Client light = floor.join(1);
    blockTheOnlySlot(floor);
    light.read(10);
    floor.run(MS);

    assertEquals(TurnGate.WORTHWHILE_OPS - 1, light.done);
    assertEquals(1, floor.scheduler.linksWaiting());
  }

  @Test
  void nothingWaitsLongerThanTheLongestWaitEvenIfTheNodeFallsSilent() {
    Floor floor = new Floor(1, 1, 1, Duration.ofMillis(5));
    Floor.Client client = floor.join(8);
    floor.run(MS);
    client.link[1].freeze(true);
    client.read(16);
    floor.run(20 * MS);

    assertEquals(16, client.done);
    assertEquals(List.of(), client.turnOps);
    assertEquals(5, (double) client.longestHoldNs / MS, 0.02);
  }

  @Test
  void turnsShortenToKeepARoundWithinTheLongestWait() {
    Floor floor = new Floor(1, 1, 2, Duration.ofMillis(1));
    List<Floor.Client> clients = Stream.generate(() -> floor.join(8)).limit(20).toList();
    clients.forEach(client -> client.read(Long.MAX_VALUE));
    floor.run(300 * MS);

    for (Floor.Client client : clients) {
      int last = client.turnOps.get(client.turnOps.size() - 1);
      assertTrue(last >= TurnGate.WORTHWHILE_OPS && last < 50, "a turn of " + last);
    }
  }

  @Test
  void aSenderKnocksAtNoMoreNodesThanItsOwnWindow() {
    Floor floor = new Floor(1, 1, 100, NEVER);
    Sender sender = new Sender(2, new SplittableRandom(1), TurnObserver.NONE);
    List<Floor.Client> links =
        Stream.generate(() -> floor.new Client(8, client -> sender)).limit(6).toList();
    floor.run(MS);
    links.forEach(link -> link.read(1000));
    for (int step = 0; step < 20_000; step++) {
      floor.step(floor.wire.loop.nowNs() + MS);
      assertTrue(links.stream().filter(link -> ((TurnGate) link.gate).hasTurn()).count() <= 2);
    }
    assertTrue(links.stream().allMatch(Floor.Client::isIdle));
  }

  @Test
  void linksReportOnlyWhenThereAreManyAndAnIdleOneIsSilent() {
    Floor floor = new Floor(1, 2, ScheduleSettings.ADAPTIVE, NEVER);
    Floor.Client client = floor.join(8);
    client.read(10L * floor.scheduler.opsPerMark());
    floor.run(1500 * MS);
    assertEquals(0, client.link[0].messagesSent);

    IntStream.range(1, ModeSearch.CONGESTED_LINKS).forEach(i -> floor.join(8));
    floor.run(MS);
    client.read(10L * floor.scheduler.opsPerMark());
    floor.run(1500 * MS);
    assertEquals(1, floor.scheduler.linksTouched());
    floor.run(SECONDS.toNanos(10));

    assertEquals(0, floor.scheduler.turns());
    assertEquals(10, client.link[0].messagesSent);
    assertEquals(0, floor.scheduler.linksTouched());
    assertEquals(Loop.NEVER, floor.wire.loop.nextDeadlineNs());
  }

  private static void misbehave(Floor floor, List<Floor.Client> clients, SplittableRandom random) {
    int index = random.nextInt(clients.size());
    Floor.Client client = clients.get(index);
    switch (random.nextInt(10)) {
      case 0 -> {
        client.die();
        clients.set(index, floor.join(1 + random.nextInt(8)));
      }
      case 1 -> client.pause(true);
      // Grants, or knocks and returns, are late.
      case 2 -> client.link[random.nextInt(2)].freeze(true);
      case 3, 4, 5 -> client.pause(false);
      case 6 -> floor.wire.advance(random.nextLong(300 * MS));
      default -> client.read(1 << random.nextInt(10));
    }
  }

  private static void assertEverySlotIsUsable(Floor floor, int window) {
    List<Floor.Client> fresh = Stream.generate(() -> floor.join(8)).limit(2L * window).toList();
    floor.run(MS);
    fresh.forEach(client -> client.read(Long.MAX_VALUE));
    int most = 0;
    for (int step = 0; step < 500; step++) {
      floor.step(floor.wire.loop.nowNs() + MS);
      most = Math.max(most, floor.active());
    }
    assertEquals(window, most);
  }

  private static void blockTheOnlySlot(Floor floor) {
    floor.new Client(8, client -> TurnsTest::hoarder).read(0);
    floor.run(MS);
    assertEquals(1, floor.active());
  }

  /** Knocks once, and then neither uses its turn nor gives it back. */
  private static Gate hoarder(Loop loop, Channel channel, Runnable onOpen) {
    Gate gate = Sender.ignoringTurns(TurnObserver.NONE).open(loop, channel, onOpen);
    SenderReport knock = new SenderReport();
    knock.backlog = 8;
    channel.attach(
        new ControlStream() {
          @Override
          public int bytes() {
            return SenderReport.BYTES;
          }

          @Override
          public void write(ByteBuffer message) {
            knock.write(message);
          }

          @Override
          public void read(ByteBuffer buffer, int offset, int length) {}
        });
    channel.announce();
    return gate;
  }
}
