package io.batonkv.server.simulation.cluster;

import static io.batonkv.server.simulation.cluster.World.LEASE_NS;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.client.internal.Call;
import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.wire.Operation;
import io.batonkv.protocol.wire.Request;
import io.batonkv.server.log.Fsync;
import io.batonkv.server.simulation.CapturedLog;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Three simulated nodes, of which the first has a wrong clock. Every clock also runs up to 4% fast
 * or slow, so times are checked that loosely.
 */
final class WrongClockTest {
  private static final long TRUE_ORIGIN_MS = 1_700_000_000_000L;
  private static final long TEN_MINUTES_MS = 600_000;
  private static final int KEYS = 12;

  @AutoClose final CapturedLog log = new CapturedLog();
  private World world;
  private List<Machine> machines;
  private SimulatedClient client;

  @AfterEach
  void stop() {
    client.close();
    world.machines.forEach(Machine::end);
  }

  @ParameterizedTest
  @ValueSource(longs = {TEN_MINUTES_MS, -TEN_MINUTES_MS})
  void keysLiveAsLongAsTheyWereToldToThroughFailoversAndAPowerLoss(long errorMs) {
    start(Fsync.ALWAYS, errorMs);
    long longMs = putAll("long", 300_000);
    for (Machine victim : machines) {
      long shortMs = putAll("short", 3000);
      long writtenMs = nowMs();
      victim.crash(SECONDS.toNanos(3));
      assertAliveAt(shortMs + 2700, "short", shortMs + 3000);
      assertGoneAt(writtenMs + 3200, "short");
      world.events.runFor(SECONDS.toNanos(2));
    }
    assertAliveAt(nowMs(), "long", longMs + 300_000);
    machines.forEach(each -> each.losePower(MILLISECONDS.toNanos(longMs + 280_000 - nowMs())));
    assertAliveAt(longMs + 283_000, "long", longMs + 300_000);
    machines.forEach(each -> each.losePower(SECONDS.toNanos(30)));
    assertGoneAt(longMs + 317_000, "long");
  }

  /** With this setting a power loss takes acknowledged writes, and their versions with them. */
  @Test
  void noVersionIsIssuedTwiceThoughEveryLogLosesItsTail() {
    start(Fsync.EVERYSEC, 0);
    Machine wrong = machines.get(0);
    long stale = 0;
    String key = "";
    // A power loss may spare the write, so it takes a few tries.
    for (int round = 1; stale == 0 || get(key, Call::found); round++) {
      assertTrue(round < 10, "the power losses took nothing");
      setError(wrong, round * TEN_MINUTES_MS);
      wrong.crash(0);
      world.events.runFor(6 * LEASE_NS);
      key = keyLedBy(wrong, "round" + round);
      stale = put(key, Request.ANY_VERSION, 0, Call::version);
      setError(wrong, 0);
      machines.forEach(each -> each.losePower(0));
      world.events.runFor(6 * LEASE_NS);
    }
    wrong.crash(100 * LEASE_NS);
    long version = put(key, Request.ANY_VERSION, 0, Call::version);
    assertTrue(version > stale, version + " follows " + stale);
    assertFalse(put(key, stale, 0, Call::found), "a stale compare-and-set won");
  }

  private String keyLedBy(Machine machine, String prefix) {
    return IntStream.range(0, 100)
        .mapToObj(number -> prefix + number)
        .filter(key -> primaryOf(key) == machine.process().id())
        .findFirst()
        .orElseThrow();
  }

  private void start(Fsync fsync, long errorMs) {
    ClusterScenario scenario =
        LongStream.iterate(0, seed -> seed + 1)
            .mapToObj(seed -> new ClusterScenario(seed, new Coverage()))
            .filter(each -> each.world.replicas == 3 && each.world.minInSync == ClusterMap.MAJORITY)
            .filter(each -> each.world.fsync == fsync && each.world.network.isQuick())
            .findFirst()
            .orElseThrow();
    world = scenario.world;
    machines = world.machines.subList(0, 3);
    machines.forEach(machine -> setError(machine, machine.place == 0 ? errorMs : 0));
    scenario.startFormed(3);
    client = new SimulatedClient(world, World.MACHINES);
    world.events.runFor(2 * LEASE_NS);
    assertEquals(
        3, IntStream.range(0, KEYS).mapToLong(key -> primaryOf("short" + key)).distinct().count());
  }

  private static void setError(Machine machine, long errorMs) {
    machine.clock.setError(TRUE_ORIGIN_MS - machine.clock.wallOriginMs() + errorMs);
  }

  private long primaryOf(String key) {
    return world.raft.map().shards().get(new SimulatedKey(key).shard).primary();
  }

  /** Returns when it began. */
  private long putAll(String prefix, long ttlMs) {
    long startMs = nowMs();
    for (int key = 0; key < KEYS; key++) {
      assertTrue(put(prefix + key, Request.ANY_VERSION, ttlMs, Call::found));
    }
    return startMs;
  }

  private void assertAliveAt(long atMs, String prefix, long expiresAtMs) {
    world.events.runFor(MILLISECONDS.toNanos(atMs - nowMs()));
    for (int key = 0; key < KEYS; key++) {
      long toldMs = get(prefix + key, Call::expiresAtMs);
      assertTrue(
          Math.abs(toldMs - TRUE_ORIGIN_MS - expiresAtMs) <= 1500,
          prefix + key + " expires at " + toldMs);
    }
  }

  private void assertGoneAt(long atMs, String prefix) {
    world.events.runFor(MILLISECONDS.toNanos(atMs - nowMs()));
    for (int key = 0; key < KEYS; key++) {
      assertFalse(get(prefix + key, Call::found), prefix + key);
    }
  }

  private <T> T get(String key, Function<Call, T> result) {
    return call(Operation.GET, key, 0, 0, result);
  }

  private <T> T put(String key, long version, long ttlMs, Function<Call, T> result) {
    return call(Operation.PUT, key, version, ttlMs, result);
  }

  private <T> T call(
      Operation operation, String key, long argument, long ttlMs, Function<Call, T> result) {
    CompletableFuture<T> answer = new CompletableFuture<>();
    Call call = new Call(done -> answer.complete(result.apply(done)));
    call.prepare(operation, argument, ttlMs).key(key.getBytes(UTF_8));
    client.submit(operation == Operation.PUT ? call.value(UTF_8.encode("v")) : call);
    while (!answer.isDone()) {
      world.events.runFor(MILLISECONDS.toNanos(1));
    }
    assertNull(call.failure());
    return answer.join();
  }

  private long nowMs() {
    return NANOSECONDS.toMillis(world.events.nowNs());
  }
}
