package io.batonkv.loadgen.load;

import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** A plan, and the state that all of its drivers share. Thread-safe. */
public final class Experiment {
  final Plan plan;
  final double hopelessOpsPerSecond;
  final KeySpace keys;
  final @Nullable Verifier verifier;
  private final AtomicLong operationsLeft;

  public Experiment(Plan plan) {
    this(plan, 0);
  }

  /**
   * An experiment that ends after a quarter of its measured time if it has been slower than the
   * given rate.
   */
  public Experiment(Plan plan, double hopelessOpsPerSecond) {
    this.hopelessOpsPerSecond = hopelessOpsPerSecond;
    this.plan = plan;
    keys = new KeySpace(plan.keys(), plan.mix().insert() > 0 ? KeySpace.INSERT_WINDOW : 1);
    verifier = plan.verify() ? new Verifier(plan.valueBytes()) : null;
    operationsLeft = new AtomicLong(plan.operations());
  }

  /** Takes one from the plan's operations. Returns how many are left: below 0 if there was none. */
  long takeOperation() {
    // A timed run spares its threads the shared counter.
    return plan.operations() == Plan.UNLIMITED ? Plan.UNLIMITED : operationsLeft.decrementAndGet();
  }
}
