package io.batonkv.server.serve;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.client.internal.Call;
import io.batonkv.client.internal.Session;
import io.batonkv.protocol.wire.Operation;
import io.batonkv.server.log.Log;
import io.batonkv.transport.schedule.ScheduleSettings;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;

/** Calls that meet the close of an idle link on their way, in virtual time. */
class IdleWatchTest {
  private static final long IDLE_NS = MILLISECONDS.toNanos(600);
  private static final long TICK_NS = IDLE_NS / 8;
  private static final int ROUNDS = 500;

  @Test
  void aWriteThatCrossesTheCloseTakesEffectOnce() {
    SplittableRandom random = new SplittableRandom(1);
    int crossings = 0;
    try (SeededNode node =
        new SeededNode(1, 1 << 20, 2, ScheduleSettings.OFF, worker -> Log.NONE, IDLE_NS)) {
      Session session = node.connect();
      for (long round = 1; round <= ROUNDS; round++) {
        for (int ticks = random.nextInt(7, 13); ticks > 0; ticks--) {
          node.wire.advance(TICK_NS);
          node.settle();
        }
        boolean linked = !session.routes().isEmpty();
        int links = node.links.size();
        List<Call> ended = new ArrayList<>();
        session.submit(
            new Call(ended::add).prepare(Operation.INCREMENT, 1, 0).key(UTF_8.encode("key")));
        for (int steps = random.nextInt(3); steps > 0; steps--) {
          node.step();
        }
        while (ended.isEmpty()) {
          node.wire.advance(TICK_NS);
          node.settle();
        }
        assertNull(ended.get(0).failure());
        assertEquals(round, ended.get(0).number());
        crossings += linked && node.links.size() > links ? 1 : 0;
      }
    }
    assertTrue(crossings > 10, "only " + crossings + " writes met a close");
  }
}
