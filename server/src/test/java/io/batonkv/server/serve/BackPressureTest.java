package io.batonkv.server.serve;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.client.internal.Call;
import io.batonkv.client.internal.Session;
import io.batonkv.server.engine.WorkerCounters;
import io.batonkv.server.simulation.SimulatedCommand;
import io.batonkv.transport.schedule.ScheduleSettings;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** More writes than the workers may hold, while their logs commit nothing. */
final class BackPressureTest {
  private static final int WORKERS = 3;
  private static final int MAX_WRITES = 8192;
  private static final int MAX_BYTES = 8 << 20;

  private final List<StalledLog> logs = Stream.generate(StalledLog::new).limit(WORKERS).toList();

  @AutoClose
  private final SeededNode node =
      new SeededNode(1, 1 << 20, WORKERS, ScheduleSettings.OFF, logs::get);

  private final List<Call> done = new ArrayList<>();
  private int submitted;

  /** Forwarded writes are few for each link, so it takes the owner's own links to fill it. */
  @Test
  void smallWritesAreBoundedByTheirNumber() {
    for (int i = 0; i < 10 * WORKERS; i++) {
      Session session = node.connect();
      submit(session, i % WORKERS == 0 ? 1000 : 100, 1, key -> key.ownerAmong(WORKERS) == 0);
    }
    node.settle();
    assertEquals(MAX_WRITES, logs.get(0).changes);
    assertAllFinishOnce();
  }

  @Test
  void largeWritesAreBoundedByTheirBytes() {
    int valueBytes = 60_000;
    for (int i = 0; i < 4 * WORKERS; i++) {
      int home = i % WORKERS;
      Session session = node.connect();
      submit(session, 40, valueBytes, key -> key.ownerAmong(WORKERS) == home);
      submit(session, 10, valueBytes, key -> true);
    }
    node.settle();
    for (StalledLog log : logs) {
      assertTrue(log.changes * valueBytes > MAX_BYTES / 2, log.changes + " changes");
      assertTrue((log.changes - 1) * valueBytes < MAX_BYTES, log.changes + " changes");
    }
    assertAllFinishOnce();
  }

  /** Room for one write at a time, and a newcomer for each, on the owner's links or another's. */
  @ParameterizedTest
  @CsvSource({"0, 0", "0, 1", "1, 0", "1, 1"})
  void aNewWriteDoesNotOvertakeOneThatWaits(int earlyHome, int lateHome) {
    Predicate<SimulatedCommand> here = key -> key.ownerAmong(WORKERS) == 0;
    StalledLog log = logs.get(0);
    List<Session> sessions = Stream.generate(node::connect).limit(4 * WORKERS).toList();
    int valueBytes = 60_000;
    for (long before = -1; log.changes > before; node.settle()) {
      before = log.changes;
      submit(sessions.get(0), 1, valueBytes, here);
    }
    List<Call> inOrder = new ArrayList<>();
    for (int i = 0; i < 30; i++) {
      int home = i < 2 ? earlyHome : lateHome;
      Call call = new Call(done::add);
      inOrder.add(call.put(UTF_8.encode(key(here)), ByteBuffer.allocate(valueBytes), 0));
      submitted++;
      sessions.get((1 + i % 3) * WORKERS + home).submit(call);
      if (i >= 2) {
        // It arrives in the pass in which the room does, or the one before.
        IntStream.rangeClosed(0, i % 2).forEach(each -> node.pass());
        log.committed++;
        node.pass();
      }
      node.settle();
    }
    while (done.size() < submitted) {
      log.committed++;
      node.settle();
    }
    assertEquals(inOrder, done.subList(submitted - inOrder.size(), submitted));
  }

  @Test
  void linksThatWaitForAnErrandGoOn() {
    for (int i = 0; i < 20 * WORKERS; i++) {
      int home = i % WORKERS;
      submit(node.connect(), 70, 1, key -> key.ownerAmong(WORKERS) != home);
    }
    node.settle();
    assertEquals(1024 * WORKERS, node.counters.get(WorkerCounters.Event.REQUESTS_FORWARDED));
    assertAllFinishOnce();
  }

  /**
   * Sixteen links can hold every forwarded request of their worker, and each has many more writes
   * to send.
   */
  @Test
  void linksThatHoldEveryErrandDoNotKeepThem() {
    Predicate<SimulatedCommand> elsewhere = key -> key.ownerAmong(WORKERS) == 1;
    List<Session> sessions = Stream.generate(node::connect).limit(17 * WORKERS).toList();
    for (int i = 1; i <= 16; i++) {
      submit(sessions.get(i * WORKERS), 4 * 64, 1, elsewhere);
    }
    node.settle();
    List<Call> late = new ArrayList<>();
    sessions
        .get(0)
        .submit(new Call(late::add).put(UTF_8.encode(key(elsewhere)), ByteBuffer.allocate(1), 0));
    node.settle();
    for (int round = 0; round < 2; round++) {
      assertEquals(List.of(), late);
      logs.get(1).committed = logs.get(1).end;
      node.settle();
    }
    assertEquals(1, late.size());
    assertTrue(done.size() < submitted);
  }

  /**
   * A link that has space for a reply, and cannot forward its request, must not wake itself for
   * ever.
   */
  @ParameterizedTest
  @ValueSource(ints = {10, 20, 30})
  @Timeout(value = 30, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
  void largeRepliesWaitForAnErrandToo(int headStart) {
    Predicate<SimulatedCommand> elsewhere = key -> key.ownerAmong(WORKERS) == 1;
    List<Session> sessions = Stream.generate(node::connect).limit(20 * WORKERS).toList();
    Session reader = sessions.get(0);
    ByteBuffer key = UTF_8.encode(key(elsewhere));
    submit(reader, 1, 600_000, elsewhere);
    node.settle();
    logs.get(1).committed = logs.get(1).end;
    node.settle();
    done.clear();
    logs.get(1).changes = 0;

    submitted = 0;

    List<Call> read = new ArrayList<>();
    for (int i = 0; i < 3; i++) {
      reader.submit(new Call(read::add).get(key));
    }
    IntStream.range(0, headStart).forEach(step -> node.step());
    submit(reader, 1, 20_000, each -> each.ownerAmong(WORKERS) == 0);
    for (int i = WORKERS; i < sessions.size(); i += WORKERS) {
      submit(sessions.get(i), 64, 1, each -> each.ownerAmong(WORKERS) == 2);
    }
    node.settle();
    assertAllFinishOnce();
    assertEquals(3, read.stream().filter(Call::found).count());
  }

  private String key(Predicate<SimulatedCommand> wanted) {
    return IntStream.iterate(0, salt -> salt + 1)
        .mapToObj(salt -> SimulatedCommand.get(submitted + "-" + salt))
        .filter(wanted)
        .findFirst()
        .orElseThrow()
        .key();
  }

  private void submit(
      Session session, int count, int valueBytes, Predicate<SimulatedCommand> wanted) {
    ByteBuffer value = ByteBuffer.allocate(valueBytes);
    for (int i = 0; i < count; i++, submitted++) {
      session.submit(new Call(done::add).put(UTF_8.encode(key(wanted)), value, 0));
    }
  }

  /** No time passes, so only the workers' own wake-ups can get a paused link going. */
  private void assertAllFinishOnce() {
    assertEquals(0, done.size());
    for (int round = 0; round < 100 && done.size() < submitted; round++) {
      StalledLog log = logs.get(round % WORKERS);
      log.committed = log.end;
      node.settle();
    }
    assertEquals(submitted, done.size());
    done.forEach(call -> assertTrue(call.failure() == null && call.found()));
    assertEquals(submitted, logs.stream().mapToLong(log -> log.changes).sum());
  }
}
