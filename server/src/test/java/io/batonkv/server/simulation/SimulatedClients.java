package io.batonkv.server.simulation;

import static org.junit.jupiter.api.Assertions.assertEquals;

import io.batonkv.protocol.wire.Request;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;

/**
 * A few writers and a reader, which outlive the node. A writer sends again until it is answered.
 */
final class SimulatedClients {
  private static final int WRITERS = 8;
  private static final int KEYS = 24;
  private static final int COUNTERS = 4;

  private final SplittableRandom random;
  private final Checker checker;
  private final int largestValue;
  private final SimulatedCommand[] unanswered = new SimulatedCommand[WRITERS];
  private long sequence;

  SimulatedClients(SplittableRandom random, Checker checker, int largestValue) {
    this.random = random;
    this.checker = checker;
    this.largestValue = largestValue;
  }

  void sendOne(SimulatedNode node) {
    if (random.nextInt(5) == 0) {
      SimulatedCommand get = SimulatedCommand.get(random.nextInt(4) == 0 ? counter() : key());
      node.onOwnerOf(get, store -> checker.read(get, store));
      return;
    }
    // The higher ones seldom get a turn, so their retries come from behind snapshots and restarts.
    int writer = random.nextInt(random.nextInt(8) == 0 ? WRITERS : WRITERS / 2);
    if (unanswered[writer] == null) {
      unanswered[writer] = nextWrite().from(writer + 1, ++sequence);
    }
    SimulatedCommand command = unanswered[writer];
    node.offerTo(
        command, store -> checker.write(command, store, answer -> deliver(command, writer)));
  }

  /** Puts an empty value as a writer of its own, and lets the node answer. */
  SimulatedCommand.Answer probe(SimulatedNode node) {
    SimulatedCommand put = SimulatedCommand.put(key(), "").from(WRITERS + 1, ++sequence);
    List<SimulatedCommand.Answer> answers = new ArrayList<>();
    node.offerTo(put, store -> checker.write(put, store, answers::add));
    node.settle();
    assertEquals(1, answers.size(), "answers from a healthy node");
    return answers.get(0);
  }

  private boolean deliver(SimulatedCommand command, int writer) {
    boolean lost = random.nextInt(writer < WRITERS / 2 ? 10 : 2) == 0;
    if (lost || !command.equals(unanswered[writer])) {
      return false;
    }
    unanswered[writer] = null;
    return true;
  }

  private SimulatedCommand nextWrite() {
    String key = key();
    return switch (random.nextInt(12)) {
      case 0, 1 -> SimulatedCommand.increment(counter(), random.nextInt(-5, 100));
      case 2 -> SimulatedCommand.delete(random.nextInt(4) == 0 ? counter() : key);
      case 3 -> SimulatedCommand.delete(key).ifVersion(likelyVersion(key));
      case 4 -> SimulatedCommand.put(key, value()).ifVersion(likelyVersion(key));
      case 5 -> SimulatedCommand.put(key, value()).expiringIn(random.nextInt(1, 3000));
      case 6 ->
          random.nextBoolean()
              ? SimulatedCommand.increment(key, 1)
              : SimulatedCommand.put(counter(), "7").expiringIn(500);
      default -> SimulatedCommand.put(key, value());
    };
  }

  private long likelyVersion(String key) {
    Value value = checker.latest(key);
    return (value == null || random.nextInt(4) == 0) ? Request.NO_VERSION : value.version();
  }

  private String key() {
    return "key-" + random.nextInt(KEYS);
  }

  private String counter() {
    return "counter-" + random.nextInt(COUNTERS);
  }

  private String value() {
    int bound =
        switch (random.nextInt(10)) {
          case 0 -> 1;
          case 1, 2 -> 100;
          case 3 -> largestValue;
          default -> 2500;
        };
    int length = random.nextInt(bound);
    String word = "v" + sequence;
    return word.repeat(length / word.length() + 1).substring(0, length);
  }
}
