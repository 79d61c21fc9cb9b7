package io.batonkv.server.simulation;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.protocol.wire.Operation;
import io.batonkv.protocol.wire.Request;
import io.batonkv.protocol.wire.Status;
import io.batonkv.server.engine.Capacity;
import io.batonkv.server.engine.Store;
import io.batonkv.server.engine.WorkerState;
import io.batonkv.server.log.Log;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;

/** Knows what a node must hold and answer, across its restarts, and fails the test otherwise. */
final class Checker implements WriteHistory.Listener {
  /** One write of a client, however often it is sent. */
  private static final class Write {
    final SimulatedCommand command;

    /** The ways in which one of its attempts could rightly have been turned down. */
    final Set<Status> refusals = EnumSet.of(Status.FULL);

    WriteHistory.Effect effect;
    long executedAtMs;
    boolean refused;

    Write(SimulatedCommand command) {
      this.command = command;
    }
  }

  private record Name(long writer, long sequence) {}

  private final VirtualClock clock;
  private final Map<String, Value> base = new TreeMap<>();
  private final Map<String, Long> highestVersions = new TreeMap<>();
  private final Map<Name, Write> writes = new HashMap<>();
  private final List<WriteHistory> histories = new ArrayList<>();
  private SimulatedNode.Settings settings;
  private boolean lostPower;

  Checker(VirtualClock clock) {
    this.clock = clock;
  }

  void onPowerLoss() {
    lostPower = true;
  }

  void expectDurable() {
    histories.forEach(WriteHistory::expectDurable);
  }

  /** What a node has recovered is the base of its own history, and may never be lost. */
  void onRecovered(SimulatedNode node, SimulatedNode.Settings next) {
    List<WorkerState> contents = node.directory().contents();
    Predicate<WriteHistory.Effect> survived =
        effect ->
            effect.index()
                <= contents
                    .get(WorkerState.ownerOf(effect.shard(), contents.size()))
                    .index(effect.shard());
    for (WriteHistory history : histories) {
      history.settle(survived, settings.fsync(), lostPower, base);
    }
    assertEquals(base, node.values(), "the tables are not a prefix of their history");
    histories.clear();
    lostPower = false;
    settings = next;
  }

  /** For the workers in order. */
  Log tap(Log log) {
    WriteHistory history = new WriteHistory(log, base, clock, this);
    histories.add(history);
    return history;
  }

  Value latest(String key) {
    return historyOf(key).latest(key);
  }

  void read(SimulatedCommand get, Store store) {
    WriteHistory history = historyOf(get.key());
    int heard = history.heard();
    List<Runnable> ifPostponed = new ArrayList<>();
    get.execute(
        store,
        answer -> {
          history.checkRead(get.key(), heard, (value, renewed) -> shows(answer, value, renewed));
          ifPostponed.forEach(Runnable::run);
        });
    history.catchUp(store);
    ifPostponed.add(history.onReply());
  }

  /** {@code delivered} says whether an answer reaches a client that is still waiting for it. */
  boolean write(
      SimulatedCommand command, Store store, Predicate<SimulatedCommand.Answer> delivered) {
    Write write =
        writes.computeIfAbsent(
            new Name(command.writer(), command.sequence()), name -> new Write(command));
    write.executedAtMs = clock.wallMs();
    List<Runnable> onReply = new ArrayList<>();
    boolean taken =
        command.offer(
            store,
            answer -> {
              onReply.forEach(Runnable::run);
              if (delivered.test(answer)) {
                checkAnswer(write, answer);
              }
            });
    historyOf(command.key()).catchUp(store);
    if (!taken) {
      return false;
    }
    onReply.add(historyOf(command.key()).onReply());
    if (write.effect == null) {
      write.refusals.add(verdictOn(command));
    }
    return true;
  }

  /** No change may be under way. */
  void checkQuiet(SimulatedNode node) {
    Map<String, Value> expected = new TreeMap<>();
    highestVersions.keySet().forEach(key -> expected.compute(key, (same, none) -> latest(key)));
    assertEquals(expected, node.values());
    assertEquals(chargedBytes(), node.capacity().usedBytes(), "the capacity in use");
  }

  long chargedBytes() {
    return highestVersions.keySet().stream()
        .filter(key -> latest(key) != null)
        .mapToLong(
            key -> key.length() + latest(key).text().length() + Capacity.ENTRY_OVERHEAD_BYTES)
        .sum();
  }

  @Override
  public void onMade(WriteHistory.Effect effect) {
    Value old = latest(effect.key());
    if (effect.writer() == 0) {
      assertTrue(
          effect.value() == null && old != null && old.hasExpired(clock.wallMs()),
          "a change that nobody asked for");
      return;
    }
    Write write = writes.get(new Name(effect.writer(), effect.sequence()));
    assertNull(write.effect, () -> write.command + " took effect twice");
    assertFalse(write.refused, () -> write.command + " took effect after it was refused");
    assertFalse(old != null && old.hasExpired(write.executedAtMs), "a write saw an expired entry");
    assertEquals(Status.OK, verdictOn(write.command), write.command::toString);
    checkOutcome(write, old, effect);
    write.effect = effect;
    if (effect.value() != null) {
      Long highest = highestVersions.put(effect.key(), effect.value().version());
      assertTrue(highest == null || highest < effect.value().version(), "a version went back");
    }
  }

  @Override
  public void onUndone(WriteHistory.Effect effect) {
    if (effect.writer() != 0) {
      writes.get(new Name(effect.writer(), effect.sequence())).effect = null;
    }
  }

  private void checkOutcome(Write write, Value old, WriteHistory.Effect effect) {
    SimulatedCommand command = write.command;
    Value made = effect.value();
    assertEquals(command.key(), effect.key());
    if (command.operation() == Operation.DELETE) {
      assertNull(made);
    } else if (command.operation() == Operation.INCREMENT) {
      long sum = (old == null ? 0 : Long.parseLong(old.text())) + command.argument();
      assertEquals(new Value("" + sum, made.version(), old == null ? 0 : old.expiresAtMs()), made);
      assertEquals(sum, effect.result());
    } else {
      assertEquals(new Value(command.value(), effect.result(), made.expiresAtMs()), made);
      assertFalse(made.hasExpired(write.executedAtMs + command.ttlMs()));
      assertEquals(command.ttlMs() > 0, made.hasExpired(clock.wallMs() + command.ttlMs() + 1));
    }
  }

  private static void checkAnswer(Write write, SimulatedCommand.Answer answer) {
    if (answer.status() == Status.OK) {
      assertNotNull(write.effect, () -> write.command + " was acknowledged, and had no effect");
      assertEquals(write.effect.result(), answer.number());
    } else {
      assertNull(write.effect, () -> write.command + " had an effect, and was told " + answer);
      assertTrue(write.refusals.contains(answer.status()), () -> write.command + ": " + answer);
      write.refused = true;
    }
  }

  private Status verdictOn(SimulatedCommand command) {
    Value old = latest(command.key());
    if (command.operation() == Operation.INCREMENT) {
      return (old == null || old.text().matches("-?\\d+")) ? Status.OK : Status.NOT_A_NUMBER;
    } else if (command.operation() == Operation.DELETE && old == null) {
      return Status.ABSENT;
    }
    long version = old == null ? Request.NO_VERSION : old.version();
    boolean holds = command.argument() == Request.ANY_VERSION || command.argument() == version;
    return holds ? Status.OK : Status.CONFLICT;
  }

  /**
   * An entry that a put replaced before it expired was never absent. If that put is long in being
   * committed, a read is turned away.
   */
  private boolean shows(SimulatedCommand.Answer answer, Value value, boolean renewed) {
    if (renewed && value != null && value.hasExpired(clock.wallMs() - Store.RENEWAL_GRACE_MS - 1)) {
      return answer.status() == Status.MOVED;
    }
    return (value == null || (value.hasExpired(clock.wallMs()) && !renewed))
        ? answer.status() == Status.ABSENT
        : answer.equals(new SimulatedCommand.Answer(Status.OK, value.version(), value.text()));
  }

  private WriteHistory historyOf(String key) {
    return histories.get(SimulatedCommand.get(key).ownerAmong(histories.size()));
  }
}
