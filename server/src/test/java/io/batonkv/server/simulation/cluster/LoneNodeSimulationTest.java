package io.batonkv.server.simulation.cluster;

import static io.batonkv.server.simulation.cluster.World.LEASE_NS;
import static java.util.concurrent.TimeUnit.MICROSECONDS;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assertions.fail;

import io.batonkv.server.log.Fsync;
import io.batonkv.server.probe.Probe;
import io.batonkv.server.simulation.CapturedLog;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * A node that is alone logs all of a transaction's phases at once, and may stop between any two.
 */
@Tag("untimed")
final class LoneNodeSimulationTest {
  private static final int SEEDS = Integer.getInteger("baton.seeds", 40);

  @AutoClose final CapturedLog log = new CapturedLog();

  @Test
  void transactionsAreWholeAfterCrashesPowerLossesAndFullDisks() {
    Coverage coverage = new Coverage();
    long inherited = Probe.TRANSACTION_INHERITED.hits();
    long orphans = Probe.ORPHAN_ABORTED.hits();
    for (long seed = 0; seed < SEEDS; seed++) {
      World world = new World(seed, coverage);
      try {
        run(world);
      } catch (RuntimeException | AssertionError e) {
        fail("seed " + seed + ": " + e.getMessage(), e);
      } finally {
        world.machines.forEach(Machine::end);
      }
    }
    assertTrue(coverage.count(Coverage.Event.TRANSACTION) > 0);
    assertTrue(
        Probe.TRANSACTION_INHERITED.hits() > inherited && Probe.ORPHAN_ABORTED.hits() > orphans);
  }

  private static void run(World world) {
    Machine machine = world.machines.get(0);
    machine.start();
    SimulatedClient client = new SimulatedClient(world, World.MACHINES);
    for (int round = 0; round < 8; round++) {
      for (int i = 0; i < 3; i++) {
        client.run(world.ledger::runAny, answered -> {});
      }
      // The fault comes as soon as a record is on its way to the disk.
      long before = logEnds(machine);
      for (int i = 0; i < 200 && logEnds(machine) == before; i++) {
        world.events.runFor(MICROSECONDS.toNanos(100));
      }
      switch (world.random.nextInt(4)) {
        case 0 -> machine.fillDisk(LEASE_NS);
        case 1 -> machine.crash(0);
        default -> {
          if (world.fsync == Fsync.ALWAYS) {
            machine.losePower(0);
          }
        }
      }
      world.events.runFor(3 * LEASE_NS);
    }
    world.events.runFor(10 * LEASE_NS);
    boolean[] committed = {false};
    client.run(world.ledger::runOnAll, answered -> committed[0] = answered);
    world.events.runFor(LEASE_NS);
    assertTrue(committed[0], "a key is left locked");
    assertNull(world.ledger.history.violation(), "the ledger is not strictly serializable");
  }

  private static long logEnds(Machine machine) {
    return machine.process().workers.stream().mapToLong(worker -> worker.log.end()).sum();
  }
}
