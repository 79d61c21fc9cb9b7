package io.batonkv.server.simulation.cluster;

import static io.batonkv.server.simulation.cluster.World.LEASE_NS;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.MINUTES;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.client.internal.Call;
import io.batonkv.client.internal.CallFailure;
import io.batonkv.client.internal.ClusterView;
import io.batonkv.client.internal.Session;
import io.batonkv.client.internal.SessionIdentity;
import io.batonkv.client.internal.SessionSettings;
import io.batonkv.protocol.map.Member;
import io.batonkv.protocol.wire.Operation;
import io.batonkv.protocol.wire.Request;
import io.batonkv.transport.schedule.Sender;
import io.batonkv.transport.schedule.TurnObserver;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/** A client process: a real session, with calls drawn from the seed. */
final class SimulatedClient {
  private static final int TEXT_BYTES = 300;

  /**
   * No entry lives to expire, unless a wrong clock has its way. Right ones differ by two minutes.
   */
  private static final long TTL_MS = MINUTES.toMillis(10);

  private record Sighting(long version, long value) {}

  private final World world;
  private final SplittableRandom random;
  private final int place;
  private final MachineClock clock;
  private final SimulatedThread thread;
  private final Map<SimulatedKey, Sighting> seen = new HashMap<>();
  private Session session;
  private int pending;

  SimulatedClient(World world, int place) {
    this.world = world;
    this.place = place;
    random = world.random;
    clock = MachineClock.draw(world.events, random);
    thread = new SimulatedThread(clock);
    open();
  }

  int pending() {
    return pending;
  }

  /** {@code then} is told whether there was an answer. */
  void call(SimulatedKey key, Operation operation, Consumer<Boolean> then) {
    pending++;
    thread.execute(() -> submit(key, operation, then));
  }

  /** Runs some of the ledger's work, which tells its second argument when it has ended. */
  void run(BiConsumer<Session, Consumer<Boolean>> work, Consumer<Boolean> then) {
    pending++;
    thread.execute(
        () ->
            work.accept(
                session,
                answered -> {
                  pending--;
                  then.accept(answered);
                }));
  }

  /** For a call of the test's own making, which no history records. */
  void submit(Call call) {
    thread.execute(() -> session.submit(call));
  }

  /** Gives way to a new process, which has other writers and no map. */
  void restart() {
    thread.execute(
        () -> {
          close();
          open();
        });
  }

  void close() {
    world.coverage.add(Coverage.Event.ONE_SIDED_GET, session.counters().oneSidedGets());
    session.close();
  }

  private void open() {
    List<String> seeds = IntStream.range(0, World.MACHINES).mapToObj(World::addressOf).toList();
    ClusterView directory =
        new ClusterView(
            thread.loop,
            seeds,
            address ->
                new SimulatedConnector(world, place, thread, () -> true, address, Member.NONE, 0));
    Duration timeout = Duration.ofNanos(random.nextLong(LEASE_NS, 6 * LEASE_NS));
    session =
        new Session(
            directory,
            new SessionSettings(
                timeout, 16, new Sender(World.MACHINES, random.split(), TurnObserver.NONE)),
            new SessionIdentity(random.nextLong(), MILLISECONDS.toNanos(clock.wallOriginMs())));
  }

  private void submit(SimulatedKey key, Operation operation, Consumer<Boolean> then) {
    Sighting condition = new Sighting(Request.ANY_VERSION, Attempt.ANY);
    if ((operation == Operation.PUT || operation == Operation.DELETE) && random.nextBoolean()) {
      Sighting none = new Sighting(Request.NO_VERSION, Attempt.ABSENT);
      condition =
          operation == Operation.PUT && random.nextInt(3) == 0
              ? none
              : seen.getOrDefault(key, condition);
    }
    long number = random.nextLong(1, 1L << 48);
    long operand = operation == Operation.PUT && random.nextInt(4) == 0 ? -number : number;
    Attempt begun =
        new Attempt(
            operation, condition.value, operand, world.events.nowNs(), Attempt.NEVER, false, 0);
    long versionBefore = key.highestVersion;
    Call call =
        new Call(
            done -> {
              pending--;
              checkVersion(key, operation, versionBefore, done);
              then.accept(record(key, begun, done));
            });
    long argument =
        operation == Operation.GET
            ? 0
            : operation == Operation.INCREMENT ? operand : condition.version;
    long ttlMs = operation == Operation.PUT && random.nextBoolean() ? TTL_MS : 0;
    call.prepare(operation, argument, ttlMs).key(key.bytes);
    if (operation == Operation.PUT) {
      call.value(UTF_8.encode(operand + (operand < 0 ? " ".repeat(TEXT_BYTES) : "")));
    }
    session.submit(call);
  }

  /** {@code before} is the highest that any client had been told when the call began. */
  private static void checkVersion(SimulatedKey key, Operation operation, long before, Call call) {
    boolean hasVersion = operation == Operation.GET || operation == Operation.PUT;
    if (hasVersion && call.failure() == null && call.found() && !key.history.hasEnded()) {
      assertTrue(
          operation == Operation.GET ? call.version() >= before : call.version() > before,
          () ->
              "%s of %s has version %d, after %d"
                  .formatted(operation, key, call.version(), before));
      key.highestVersion = Math.max(key.highestVersion, call.version());
    }
  }

  private boolean record(SimulatedKey key, Attempt begun, Call call) {
    CallFailure failure = call.failure();
    if (failure != null && failure.kind() != CallFailure.Kind.INVALID) {
      world.events.trace(() -> "  client " + place + ", " + key + ": " + begun + " " + failure);
      if (failure.kind() == CallFailure.Kind.OUTCOME_UNKNOWN) {
        key.history.add(begun);
        world.coverage.add(Coverage.Event.UNKNOWN_OUTCOME);
      } else if (failure.kind() == CallFailure.Kind.FULL) {
        world.coverage.add(Coverage.Event.FULL_REFUSAL);
      }
      return false;
    }
    long result = begun.operation() == Operation.INCREMENT ? call.number() : 0;
    if (call.found() && begun.operation() == Operation.GET) {
      result =
          Long.parseLong(
              UTF_8
                  .decode(call.valueBuffer().slice(call.valueOffset(), call.valueLength()))
                  .toString()
                  .strip());
      seen.put(key, new Sighting(call.version(), result));
    } else if (call.found() && begun.operation() == Operation.PUT) {
      seen.put(key, new Sighting(call.version(), begun.operand()));
      if (world.watcher != null) {
        world.watcher.onAcknowledged(key, call.version(), begun.startNs());
      }
    }
    Attempt ended = begun.ended(world.events.nowNs(), call.found(), result);
    world.events.trace(() -> "  client " + place + ", " + key + ": " + ended);
    key.history.add(ended);
    world.coverage.add(Coverage.Event.ANSWER);
    return true;
  }
}
