package io.batonkv.server.simulation;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assertions.fail;

import io.batonkv.protocol.wire.Status;
import io.batonkv.server.engine.Capacity;
import io.batonkv.server.log.DiskSpace;
import io.batonkv.server.log.Fsync;
import io.batonkv.server.log.LogSyncer;
import io.batonkv.server.log.SimulatedDisk;
import io.batonkv.server.simulation.SimulatedNode.Settings;
import io.batonkv.transport.link.Fuzzer;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.function.Predicate;

/** The life of one data directory, drawn from a seed: several nodes, and how each of them ends. */
final class DiskScenario {
  private static final int STARTS = 8;

  /** Longer than any pause before the node tries something again. */
  private static final long CALM_NS = SECONDS.toNanos(17);

  /** More than a journal takes with no entries, in a snapshot's records and in part sectors. */
  private static final int JOURNAL_OVERHEAD_BYTES = 12 << 10;

  private final SplittableRandom random;
  private final VirtualClock clock = new VirtualClock();
  private final long roomyData;
  private final long diskBytes;
  private final SimulatedDisk disk;
  private final DiskFaults faults;
  private final Checker checker;
  private final SimulatedClients clients;
  private Settings settings;
  private long startedAtMs = clock.wallMs();

  /** A start may need room, or refuse the limit: the files may not be for these settings yet. */
  private boolean reshaping = true;

  private SimulatedNode serving;

  DiskScenario(long seed, Predicate<String> ignoredSyncs) throws IOException {
    random = new SplittableRandom(seed);
    // Large values take a batch, or a snapshot, over several writes.
    boolean large = random.nextInt(25) == 0;
    roomyData = large ? 600_000 : 40_000;
    diskBytes = random.nextBoolean() ? 3 * roomyData + 4 * JOURNAL_OVERHEAD_BYTES : 20 * roomyData;
    disk = new SimulatedDisk(random.nextLong(), diskBytes);
    faults = new DiskFaults(random, disk, ignoredSyncs, this::step);
    disk.observe(faults);
    checker = new Checker(clock);
    clients = new SimulatedClients(random, checker, large ? 200_000 : 8_000);
    settings = new Settings(random.nextInt(1, 4), roomyData, Fsync.ALWAYS, 0);
  }

  void run() throws IOException {
    for (int i = 0; i < STARTS; i++) {
      chooseSettings();
      try {
        live();
      } catch (SimulatedDisk.Killed e) {
        // The next start shows what it left.
      }
      serving = null;
      betweenStarts();
    }
    faults.disarm();
    disk.removeFiller();
    disk.resize(2 * diskBytes);
    settings = new Settings(settings.workers(), roomyData, Fsync.ALWAYS, settings.snapshotAfter());
    try (SimulatedNode node = recover()) {
      node.serve((worker, log) -> checker.tap(log));
      checkCalm(node);
    } catch (IOException e) {
      fail("the directory does not open: " + e.getMessage(), e);
    }
  }

  int segmentsReused() {
    return faults.reuses();
  }

  private void chooseSettings() {
    int workers = random.nextInt(6) == 0 ? random.nextInt(1, 4) : settings.workers();
    long maxData = random.nextInt(6) == 0 ? roomyData / random.nextInt(1, 4) : settings.maxData();
    reshaping |= workers != settings.workers() || maxData != settings.maxData();
    long snapshotAfter = random.nextInt(8) == 0 ? 100 * roomyData : random.nextInt(500, 12_000);
    settings = new Settings(workers, maxData, Fuzzer.pick(Fsync.values(), random), snapshotAfter);
  }

  private void live() {
    faults.takeSyncFailed();
    faults.arm(60);
    try (SimulatedNode node = recover()) {
      node.serve((worker, log) -> checker.tap(log));
      reshaping = false;
      serve(node);
    } catch (IOException e) {
      checkExcuse(e);
    }
  }

  private SimulatedNode recover() throws IOException {
    startedAtMs = clock.wallMs();
    SimulatedNode node = new SimulatedNode(disk, settings, clock, random.nextLong());
    checker.onRecovered(node, settings);
    return node;
  }

  private void checkExcuse(IOException refusal) {
    String message = refusal.getMessage();
    if (reshaping && message.contains("raise --max-data") && settings.maxData() < roomyData) {
      settings = new Settings(settings.workers(), roomyData, Fsync.ALWAYS, 0);
    } else if (reshaping && message.contains(SimulatedDisk.NO_SPACE)) {
      disk.removeFiller();
    } else if (!message.contains(SimulatedDisk.SYNC_FAILED)) {
      fail("the directory does not open: " + message, refusal);
    }
  }

  private void serve(SimulatedNode node) {
    serving = node;
    faults.arm(200);
    int steps = random.nextInt(random.nextInt(4) == 0 ? 10 : 150);
    for (int i = 0; i < steps && node.failure() == null; i++) {
      step();
    }
    if (node.failure() != null) {
      // A node takes a while to notice that one of its threads has died.
      for (int i = random.nextInt(20); i > 0; i--) {
        step();
      }
      assertTrue(faults.takeSyncFailed(), () -> "a thread died of " + node.failure());
      stop(node);
    } else if (random.nextInt(5) == 0) {
      faults.disarm();
      checkCalm(node);
    } else if (random.nextInt(4) == 0) {
      faults.arm(15);
      stop(node);
    }
  }

  private void step() {
    clock.advance(MILLISECONDS.toNanos(random.nextInt(random.nextInt(10) == 0 ? 400 : 20)));
    if (serving == null) {
      return;
    }
    int weather = random.nextInt(100);
    if (weather < 2) {
      disk.fillLeaving(random.nextBoolean() ? 0 : random.nextLong(roomyData));
    } else if (weather < 6) {
      disk.removeFiller();
    }
    for (int i = random.nextInt(4); i > 0; i--) {
      clients.sendOne(serving);
    }
    serving.step(() -> random.nextInt(4) > 0);
  }

  private void stop(SimulatedNode node) {
    try {
      node.stop();
      if (node.failure() == null) {
        checker.expectDurable();
      }
    } catch (IOException e) {
      assertTrue(node.failure() != null || faults.takeSyncFailed(), e::toString);
    }
    assertEquals(0, disk.openFiles(), "files left open by a stop");
  }

  /** Once the faults end, the node must catch up with its syncs and snapshots, and take writes. */
  private void checkCalm(SimulatedNode node) {
    disk.removeFiller();
    node.runFor(CALM_NS);
    assertNull(node.failure());
    SimulatedCommand.Answer answer = clients.probe(node);
    if (answer.status() != Status.OK) {
      assertEquals(
          new SimulatedCommand.Answer(Status.FULL, settings.maxData(), ""),
          answer,
          this::describeDisk);
      assertTrue(checker.chargedBytes() + 2 * Capacity.ENTRY_OVERHEAD_BYTES > settings.maxData());
    }
    node.runFor(LogSyncer.MAX_LAG_NS);
    if (settings.fsync() != Fsync.NEVER) {
      checker.expectDurable();
    }
    checker.checkQuiet(node);
    checkDiskUse();
  }

  private void checkDiskUse() {
    long live = checker.chargedBytes() + (long) settings.workers() * JOURNAL_OVERHEAD_BYTES;
    long bound = 2 * live + settings.workers() * settings.snapshotAfter();
    long used = disk.usedBytes() - disk.contents().get(DiskSpace.RESERVE).length;
    assertTrue(used <= bound, () -> "the files take more than " + bound + ": " + describeDisk());
  }

  private String describeDisk() {
    Map<String, Integer> sizes = new TreeMap<>();
    disk.contents().forEach((name, content) -> sizes.put(name, content.length));
    return "%s with %d bytes free, for %d of data, under %s"
        .formatted(sizes, disk.freeBytes(), checker.chargedBytes(), settings);
  }

  private void betweenStarts() {
    if (random.nextBoolean()) {
      disk.losePower();
      checker.onPowerLoss();
    } else {
      disk.restart();
    }
    switch (random.nextInt(8)) {
      case 0 -> clock.setWallMs(startedAtMs);
      case 1 -> clock.setWallMs(clock.wallMs() - Duration.ofDays(1).toMillis());
      case 2 -> clock.setWallMs(clock.wallMs() + Duration.ofDays(1).toMillis());
      case 3 -> disk.fillLeaving(0);
      default -> {}
    }
  }
}
