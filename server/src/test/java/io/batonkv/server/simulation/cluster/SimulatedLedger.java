package io.batonkv.server.simulation.cluster;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.batonkv.client.internal.Call;
import io.batonkv.client.internal.CallFailure;
import io.batonkv.client.internal.LoopTransaction;
import io.batonkv.client.internal.Session;
import io.batonkv.protocol.wire.Operation;
import io.batonkv.protocol.wire.Request;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Consumer;

/**
 * Keys on which clients run transactions, and single calls beside them. They share the shards of
 * the world's other keys, which the {@link Invariants} watch.
 */
final class SimulatedLedger {
  private static final int TEXT_BYTES = 300;
  private static final long TTL_MS = SECONDS.toMillis(600);

  final List<SimulatedKey> keys = new ArrayList<>();
  final SerialHistory history;
  private final World world;
  private long lastValue;

  SimulatedLedger(World world) {
    this.world = world;
    int number = 0;
    for (int beside : new int[] {0, 0, 1, 2, 3}) {
      SimulatedKey key;
      do {
        key = new SimulatedKey("t" + number++);
      } while (key.shard != world.keys.get(beside).shard);
      keys.add(key);
    }
    history = new SerialHistory(keys.size());
  }

  /** On the session's loop. {@code then} is told whether there was an answer. */
  void runAny(Session session, Consumer<Boolean> then) {
    int key = world.random.nextInt(keys.size());
    switch (world.random.nextInt(10)) {
      case 0 -> call(session, key, Operation.GET, then);
      case 1 ->
          call(
              session,
              key,
              world.pick(List.of(Operation.PUT, Operation.DELETE, Operation.EXPIRE)),
              then);
      case 2, 3 -> transact(session, some(2 + world.random.nextInt(4)), List.of(), then);
      case 4, 5, 6 ->
          transact(
              session, some(1 + world.random.nextInt(3)), some(1 + world.random.nextInt(2)), then);
      default -> {
        List<Integer> both = some(2 + world.random.nextInt(2));
        transact(session, both, both, then);
      }
    }
  }

  /** Reads and writes every key, which it can only if none is left locked. */
  void runOnAll(Session session, Consumer<Boolean> then) {
    transact(session, some(keys.size()), some(keys.size()), then);
  }

  private void transact(
      Session session, List<Integer> toRead, List<Integer> toWrite, Consumer<Boolean> then) {
    long startNs = world.events.nowNs();
    Map<Integer, Long> reads = new TreeMap<>();
    Map<Integer, Long> writes = new TreeMap<>();
    new LoopTransaction(session, failure -> then.accept(record(startNs, reads, writes, failure)))
        .start(
            toRead.stream().map(key -> keys.get(key).bytes).toList(),
            (run, read) -> {
              for (int i = 0; i < toRead.size(); i++) {
                reads.put(toRead.get(i), parse(read.get(i).value()));
              }
              for (int key : toWrite) {
                long value = world.random.nextInt(5) == 0 ? SerialHistory.ABSENT : ++lastValue;
                writes.put(key, value);
                run.write(
                    run.access(keys.get(key).bytes),
                    value == SerialHistory.ABSENT ? null : format(value),
                    world.random.nextBoolean() ? TTL_MS : 0);
              }
            });
  }

  private void call(Session session, int key, Operation operation, Consumer<Boolean> then) {
    long startNs = world.events.nowNs();
    long value = operation == Operation.PUT ? ++lastValue : SerialHistory.ABSENT;
    Call call =
        new Call(
            done -> {
              boolean answered = done.failure() == null;
              boolean reads = answered && (operation == Operation.GET || !done.found());
              boolean writes =
                  !reads && operation != Operation.GET && operation != Operation.EXPIRE;
              then.accept(
                  record(
                      startNs,
                      reads
                          ? Map.of(key, parse(done.found() ? done.copyAnswer() : null))
                          : Map.of(),
                      writes ? Map.of(key, value) : Map.of(),
                      done.failure()));
            });
    call.prepare(
            operation,
            operation.isWrite() ? Request.ANY_VERSION : 0,
            operation == Operation.EXPIRE ? TTL_MS : 0)
        .key(keys.get(key).bytes);
    if (operation == Operation.PUT) {
      call.value(ByteBuffer.wrap(format(value)));
    }
    session.submit(call);
  }

  private boolean record(
      long startNs, Map<Integer, Long> reads, Map<Integer, Long> writes, CallFailure failure) {
    world.events.trace(
        () ->
            "  ledger: since " + startNs + " read " + reads + ", wrote " + writes + ": " + failure);
    if (failure == null) {
      history.add(new SerialHistory.Run(startNs, world.events.nowNs(), reads, writes));
      world.coverage.add(Coverage.Event.TRANSACTION, writes.size() > 1 ? 1 : 0);
    } else if (failure.kind() == CallFailure.Kind.OUTCOME_UNKNOWN) {
      history.add(new SerialHistory.Run(startNs, Attempt.NEVER, reads, writes));
    }
    return failure == null;
  }

  private List<Integer> some(int count) {
    return world.random.ints(0, keys.size()).distinct().limit(count).boxed().toList();
  }

  /** Every third is too long for a bucket. */
  private static byte[] format(long value) {
    return (value + " ".repeat(value % 3 == 0 ? TEXT_BYTES : 0)).getBytes(UTF_8);
  }

  private static long parse(byte[] value) {
    return value == null ? SerialHistory.ABSENT : Long.parseLong(new String(value, UTF_8).strip());
  }
}
