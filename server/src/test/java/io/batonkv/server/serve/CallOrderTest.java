package io.batonkv.server.serve;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.client.internal.Call;
import io.batonkv.client.internal.Session;
import io.batonkv.protocol.wire.Operation;
import io.batonkv.protocol.wire.Request;
import io.batonkv.server.engine.WorkerCounters;
import io.batonkv.transport.link.Rig;
import io.batonkv.transport.schedule.ScheduleSettings;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.Function;
import org.junit.jupiter.api.Test;

/** One caller's calls on a key, none awaited, against the node's own code on a seeded wire. */
class CallOrderTest {
  private static final long CALLER = 1;
  private static final String ABSENT = "absent";

  private final List<String> expected = new ArrayList<>();
  private final List<String> seen = new ArrayList<>();
  private int unfinished;
  private Session session;

  @Test
  void callsTakeEffectInOrderThoughLinksAreCutAndCallsTurnedAway() {
    for (long seed = 0; seed < 40; seed++) {
      SplittableRandom random = new SplittableRandom(seed);
      try (SeededNode node = new SeededNode(seed, 1 << 20, 2, ScheduleSettings.OFF)) {
        connect(node);
        node.serves = () -> random.nextInt(20) > 0;
        Long[] model = new Long[3];
        while (expected.size() < 300 || unfinished > 0) {
          if (expected.size() < 300 && random.nextBoolean()) {
            int key = random.nextInt(model.length);
            model[key] = submitAny(key, model[key], random);
          } else if (!node.step()) {
            node.wire.advance(MILLISECONDS.toNanos(2));
          } else if (random.nextInt(150) == 0) {
            node.links.get(node.links.size() - 1)[1].close();
          }
        }
        assertEquals(expected, seen, "seed " + seed);
      }
    }
  }

  @Test
  void aRunOfWritesOrOfReadsTakesFewRoundTrips() {
    try (SeededNode node = new SeededNode(1, 1 << 20, 1, ScheduleSettings.OFF)) {
      connect(node);
      for (int i = 1; i <= 2000; i++) {
        submit(Operation.INCREMENT, 1, 0, "", CallOrderTest::number, "" + i);
      }
      for (int i = 0; i < 2000; i++) {
        submit(Operation.GET, 0, 0, "", CallOrderTest::value, "2000");
      }
      int passes = 0;
      for (; unfinished > 0; passes++) {
        node.pass();
      }
      assertEquals(expected, seen);
      assertTrue(passes < 400, passes + " passes");
    }
  }

  @Test
  void writesBehindOnesThatAreRefusedAreNotSentOverAndOver() {
    try (SeededNode node = new SeededNode(1, 1 << 20, 1, ScheduleSettings.OFF)) {
      connect(node);
      for (int i = 0; i < 1000; i++) {
        submit(Operation.DELETE, Request.ANY_VERSION, 0, "", CallOrderTest::found, "false");
      }
      node.settle();
      assertEquals(Collections.nCopies(1000, "false"), seen);
      long requests = node.counters.get(WorkerCounters.Event.REQUESTS_DELETE);
      assertTrue(requests < 1100, requests + " requests");
    }
  }

  /**
   * A refusal is not logged, so after a crash the delete could be decided again, behind the put.
   */
  @Test
  void aWriteBehindARefusedOneIsTakenOnlyOnceTheClientHasThatAnswer() {
    try (SeededNode node = new SeededNode(1, 1 << 20, 1, ScheduleSettings.OFF)) {
      connect(node);
      submit(Operation.DELETE, Request.ANY_VERSION, 0, "", CallOrderTest::found, "false");
      submit(Operation.PUT, Request.ANY_VERSION, 0, "1", CallOrderTest::found, "true");
      node.settle();
      assertEquals(expected, seen);
      assertEquals(2, node.counters.get(WorkerCounters.Event.REQUESTS_PUT));
    }
  }

  private void connect(SeededNode node) {
    expected.clear();
    seen.clear();
    session = node.connect();
  }

  /** Returns the key's value after the call. */
  private Long submitAny(int key, Long before, SplittableRandom random) {
    long fresh = random.nextInt(1_000_000);
    switch (random.nextInt(6)) {
      case 0 -> {
        submit(Operation.PUT, Request.ANY_VERSION, key, "" + fresh, CallOrderTest::found, "true");
        return fresh;
      }
      case 1 -> {
        submit(
            Operation.PUT,
            Request.NO_VERSION,
            key,
            "" + fresh,
            CallOrderTest::found,
            "" + (before == null));
        return before == null ? fresh : before;
      }
      case 2 -> {
        submit(
            Operation.DELETE,
            Request.ANY_VERSION,
            key,
            "",
            CallOrderTest::found,
            "" + (before != null));
        return null;
      }
      case 3 -> {
        long sum = (before == null ? 0 : before) + 1;
        submit(Operation.INCREMENT, 1, key, "", CallOrderTest::number, "" + sum);
        return sum;
      }
      default -> {
        submit(
            Operation.GET, 0, key, "", CallOrderTest::value, before == null ? ABSENT : "" + before);
        return before;
      }
    }
  }

  private void submit(
      Operation operation,
      long argument,
      int key,
      String value,
      Function<Call, String> reader,
      String result) {
    int index = seen.size();
    expected.add(result);
    seen.add("unfinished");
    unfinished++;
    Call call =
        new Call(
            done -> {
              unfinished--;
              seen.set(
                  index, done.failure() == null ? reader.apply(done) : done.failure().message());
            });
    session.submit(
        call.prepare(operation, argument, 0)
            .key(new byte[] {(byte) key})
            .value(ByteBuffer.wrap(value.getBytes(US_ASCII)))
            .orderWith(CALLER));
  }

  private static String found(Call call) {
    return "" + call.found();
  }

  private static String number(Call call) {
    return "" + call.number();
  }

  private static String value(Call call) {
    return call.found()
        ? new String(Rig.copy(call.valueBuffer(), call.valueOffset(), call.valueLength()), US_ASCII)
        : ABSENT;
  }
}
