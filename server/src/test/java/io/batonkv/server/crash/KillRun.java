package io.batonkv.server.crash;

import static io.batonkv.server.crash.Phase.RECOVERY;
import static io.batonkv.server.crash.Phase.REWRITE;
import static io.batonkv.server.crash.Phase.SERVING;
import static io.batonkv.server.crash.Phase.SNAPSHOT;
import static io.batonkv.server.crash.Phase.STOPPED;
import static io.batonkv.server.crash.Phase.STOPPING;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.concurrent.Callable;

/**
 * Ends a node under {@link Traffic} again and again, aiming at each {@link Phase}. The seed fixes
 * the choices, but not the timing, so a fault may need several runs to show again.
 */
final class KillRun {
  private static final List<String> FSYNC_MODES = List.of("always", "everysec", "never");
  private static final List<Phase> ROUND =
      List.of(SERVING, SNAPSHOT, SNAPSHOT, RECOVERY, REWRITE, STOPPING, STOPPED);
  private static final int MAX_WORKERS = 3;
  private static final int MAX_MISSES = 15;

  /** Enough data that reading or rewriting it takes long enough to aim at. */
  private static final int FIRST_WRITES = 3000;

  private static final int MAX_WRITES_PER_START = 2000;

  private final KillableNode node;
  private final SplittableRandom random;
  private final Map<Phase, Integer> ends = new EnumMap<>(Phase.class);
  private final Map<String, Integer> killsByMode = new TreeMap<>();
  private final List<String> history = new ArrayList<>();
  private int kills;
  private String fsync;
  private int workers = 2;

  /** Of the last node that was ready. */
  private int settledWorkers = workers;

  KillRun(KillableNode node, long seed) {
    this.node = node;
    random = new SplittableRandom(seed);
  }

  /** Goes on past the number of kills until it has hit every phase. Returns a summary. */
  String run(int leastKills) throws Exception {
    start();
    node.awaitReady();
    try (Traffic traffic = new Traffic(node, random.split())) {
      traffic.auditAndWrite();
      traffic.awaitWrites(node, FIRST_WRITES);
      end(SERVING, traffic);
      List<Phase> aims = new ArrayList<>();
      while (kills < leastKills || !ends.keySet().containsAll(ROUND)) {
        if (aims.isEmpty()) {
          aims.addAll(ROUND);
          Collections.shuffle(aims, new Random(random.nextLong()));
        }
        Phase aim = aims.remove(0);
        if (kills + unhit() < leastKills || !ends.containsKey(aim)) {
          hit(aim, traffic);
        }
      }
      start();
      node.awaitReady();
      traffic.auditAndWrite();
      traffic.awaitWrites(node, 100);
      traffic.audit();
      return "%d kills, %s; ends by phase %s; %s".formatted(kills, killsByMode, ends, traffic);
    }
  }

  /** A line for each start. */
  String history() {
    return String.join("\n", history);
  }

  /** The kills that are still needed to hit every phase. */
  private long unhit() {
    return ROUND.stream()
        .distinct()
        .filter(aim -> aim != STOPPED && !ends.containsKey(aim))
        .count();
  }

  /** A kill that misses its aim is as good a test as any, but the aim is then tried again. */
  private void hit(Phase aim, Traffic traffic) throws Exception {
    for (int misses = 0; misses == 0 || !ends.containsKey(aim); misses++) {
      assertTrue(misses < MAX_MISSES, "no kill fell in " + aim);
      if (aim == REWRITE) {
        workers = (settledWorkers + random.nextInt(MAX_WORKERS - 1)) % MAX_WORKERS + 1;
      }
      start();
      // Until a phase has been hit, kills come early in it, where they seldom miss.
      approach(aim, traffic, ends.containsKey(aim) ? 1 : 0.2 / (1 + misses));
      end(aim, traffic);
    }
  }

  private void approach(Phase aim, Traffic traffic, double spread) throws Exception {
    if (aim == RECOVERY || aim == REWRITE) {
      // A rewrite that was killed late may have been completed, so that this start needs none.
      String line = aim == RECOVERY ? "recovering" : "rewriting";
      node.await(line, () -> node.err().contains(line) || node.isReady());
      sleepUpTo((aim == RECOVERY ? 500 : 100) * spread);
      return;
    }
    node.awaitReady();
    settledWorkers = workers;
    traffic.auditAndWrite();
    traffic.awaitWrites(node, 1 + random.nextInt(MAX_WRITES_PER_START));
    if (aim == SNAPSHOT) {
      Callable<Boolean> snapshotting =
          () -> {
            traffic.check();
            return new DataFiles(node.data).showSnapshot();
          };
      node.await("taking a snapshot", snapshotting);
      sleepUpTo(40 * spread);
    } else if (aim == STOPPING) {
      node.terminate();
      node.await("stopping", () -> node.err().contains("stopping"));
      sleepUpTo(150 * spread);
    } else if (aim == STOPPED) {
      node.stop();
    }
  }

  private void start() throws IOException {
    fsync = FSYNC_MODES.get(history.size() % FSYNC_MODES.size());
    String flags = "--workers %d --fsync %s".formatted(workers, fsync);
    history.add("start " + (history.size() + 1) + ": " + flags);
    node.start(flags + " --snapshot-after 64k --max-data 256m --lease 10ms");
  }

  private void end(Phase aim, Traffic traffic) throws IOException {
    int status = node.killIfAlive();
    traffic.holdWrites();
    Phase phase = Phase.of(node, status, workers);
    history.add(history.remove(history.size() - 1) + ", aimed at " + aim + ", ended in " + phase);
    ends.merge(phase, 1, Integer::sum);
    if (phase != STOPPED) {
      kills++;
      killsByMode.merge(fsync, 1, Integer::sum);
    }
    traffic.check();
  }

  private void sleepUpTo(double millis) throws InterruptedException {
    Thread.sleep((long) (random.nextDouble() * millis));
  }
}
