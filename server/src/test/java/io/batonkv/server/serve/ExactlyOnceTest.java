package io.batonkv.server.serve;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.client.internal.Call;
import io.batonkv.client.internal.Session;
import io.batonkv.protocol.wire.Operation;
import io.batonkv.protocol.wire.Request;
import io.batonkv.transport.schedule.ScheduleSettings;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.Consumer;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

/** Sessions and the node's own code, with links cut at moments that a seed chooses. */
class ExactlyOnceTest {
  private static final int SEEDS = 40;
  private static final int SESSIONS = 3;
  private static final int DEPTH = 4;
  private static final int WRITES_PER_CHAIN = 30;
  private static final int WRITES = SESSIONS * DEPTH * WRITES_PER_CHAIN;

  /** A repeat that was done again would skip a sum. */
  @Test
  void incrementsGiveEachSumOnce() {
    for (long seed = 0; seed < SEEDS; seed++) {
      List<Long> sums = new ArrayList<>();
      run(
          seed,
          (call, chain, last) -> call.prepare(Operation.INCREMENT, 1, 0).key(bytes("counter")),
          done -> sums.add(done.number()));
      sums.sort(null);
      assertEquals(LongStream.rangeClosed(1, WRITES).boxed().toList(), sums, "seed " + seed);
    }
  }

  /** Each chain has a key to itself, so a write could conflict only with its own first copy. */
  @Test
  void compareAndSetsNeverConflictWithThemselves() {
    for (long seed = 0; seed < SEEDS; seed++) {
      String where = "seed " + seed;
      run(
          seed,
          (call, chain, last) -> call.prepare(Operation.PUT, last, 0).key(bytes("key " + chain)),
          done -> assertTrue(done.found(), where));
    }
  }

  private interface Write {
    /** {@code last} is the number in the chain's last reply. */
    Call prepare(Call call, int chain, long last);
  }

  private static void run(long seed, Write write, Consumer<Call> check) {
    SplittableRandom random = new SplittableRandom(seed);
    try (SeededNode node = new SeededNode(seed, 1 << 20, 2, ScheduleSettings.OFF)) {
      List<Chain> chains = new ArrayList<>();
      for (int i = 0; i < SESSIONS; i++) {
        Session session = node.connect();
        for (int j = 0; j < DEPTH; j++) {
          chains.add(new Chain(session, chains.size(), write, check));
        }
      }
      chains.forEach(chain -> chain.submit(Request.NO_VERSION));
      while (chains.stream().anyMatch(chain -> chain.left > 0)) {
        if (!node.step()) {
          node.wire.advance(MILLISECONDS.toNanos(2));
        } else if (random.nextInt(40) == 0) {
          node.links.get(node.links.size() - 1 - random.nextInt(SESSIONS))[1].close();
        }
      }
      assertTrue(node.links.size() > SESSIONS, "seed " + seed + " cut no link");
    }
  }

  /** Writes, each of which begins when the one before it ends. */
  private static final class Chain {
    private final Call call = new Call(this::onDone);
    private final Session session;
    private final int index;
    private final Write write;
    private final Consumer<Call> check;
    private int left = WRITES_PER_CHAIN;

    Chain(Session session, int index, Write write, Consumer<Call> check) {
      this.session = session;
      this.index = index;
      this.write = write;
      this.check = check;
    }

    void submit(long last) {
      session.submit(write.prepare(call, index, last));
    }

    private void onDone(Call done) {
      assertNull(done.failure());
      check.accept(done);
      if (--left > 0) {
        submit(done.number());
      }
    }
  }

  private static byte[] bytes(String text) {
    return text.getBytes(UTF_8);
  }
}
