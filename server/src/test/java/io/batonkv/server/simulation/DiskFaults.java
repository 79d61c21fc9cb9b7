package io.batonkv.server.simulation;

import io.batonkv.server.log.SimulatedDisk;
import io.batonkv.server.log.SimulatedDisk.Call;
import io.batonkv.server.log.SimulatedDisk.SyncOutcome;
import java.util.SplittableRandom;
import java.util.function.Predicate;

/** Decides, call by call, when the process dies, a sync fails, and other threads get ahead. */
final class DiskFaults implements SimulatedDisk.Observer {
  private static final int MAX_DEPTH = 2;

  private final SplittableRandom random;
  private final SimulatedDisk disk;
  private final Predicate<String> ignoredSyncs;
  private final Runnable otherThreads;
  private double deathOdds;
  private double syncFailureOdds;
  private double stallOdds;
  private boolean syncFailed;
  private int depth;
  private int reuses;

  DiskFaults(
      SplittableRandom random,
      SimulatedDisk disk,
      Predicate<String> ignoredSyncs,
      Runnable otherThreads) {
    this.random = random;
    this.disk = disk;
    this.ignoredSyncs = ignoredSyncs;
    this.otherThreads = otherThreads;
  }

  /**
   * Draws the odds for a stage that makes about so many calls. Most stages are spared each kind.
   */
  void arm(int calls) {
    deathOdds = random.nextInt(3) == 0 ? 1.0 / calls : 0;
    syncFailureOdds = random.nextInt(4) == 0 ? 6.0 / calls : 0;
    stallOdds = random.nextInt(3) == 0 ? 0 : 0.1;
  }

  void disarm() {
    deathOdds = 0;
    syncFailureOdds = 0;
    stallOdds = 0;
  }

  /** How often the file of an old segment was given a new identity. */
  int reuses() {
    return reuses;
  }

  /** Since the last call. */
  boolean takeSyncFailed() {
    boolean failed = syncFailed;
    syncFailed = false;
    return failed;
  }

  @Override
  public void during(Call call, String name) {
    reuses += call == Call.WRITE && name.endsWith(".free") ? 1 : 0;
    boolean isSync = call == Call.SYNC || call == Call.SYNC_NAMES;
    if (depth < MAX_DEPTH && random.nextDouble() < stallOdds) {
      depth++;
      try {
        int steps = isSync && depth == 1 && random.nextInt(3) == 0 ? random.nextInt(60) : 1;
        for (int i = 0; i < steps; i++) {
          otherThreads.run();
        }
        // The end of a long stall is when there is most to lose.
        if (random.nextInt(200) < steps - 20) {
          disk.kill();
        }
      } finally {
        depth--;
      }
    }
    // Deaths are drawn to the few calls that follow a rename or a cut, where order matters most.
    double weight =
        call == Call.SYNC_NAMES || call == Call.TRUNCATE ? 4 : call == Call.READ ? 0.2 : 1;
    if (random.nextDouble() < weight * deathOdds) {
      disk.kill();
    }
  }

  @Override
  public SyncOutcome outcomeOfSync(String name) {
    if (random.nextDouble() < syncFailureOdds) {
      syncFailed = true;
      return SyncOutcome.FAILED;
    }
    return ignoredSyncs.test(name) ? SyncOutcome.IGNORED : SyncOutcome.DONE;
  }
}
