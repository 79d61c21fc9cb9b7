package io.batonkv.transport.link;

import static java.util.concurrent.TimeUnit.MICROSECONDS;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.io.IOException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Lets another thread run a loop while the loop's own stands aside. A caller that would only wait
 * for the loop then does the work itself, and spares two hand-overs and a core.
 *
 * <pre>
 *  KEPT -> PROMISED -> OFFERED <-> TAKEN
 *   ^---------'-----------'
 * </pre>
 *
 * <p>Whoever moves the state away from OFFERED has the loop, and sees all that was done to it.
 */
public final class LoopLoan {
  /** An offer that nobody takes for this long is withdrawn, so it delays the loop by little. */
  private static final long IDLE_NS = MILLISECONDS.toNanos(1);

  /** The owner has only a pass to finish before it keeps a promise. */
  private static final long PROMISE_NS = MICROSECONDS.toNanos(20);

  private static final int KEPT = 0;
  private static final int PROMISED = 1;
  private static final int OFFERED = 2;
  private static final int TAKEN = 3;

  /** One pass of the loop, which returns how much it did. */
  interface Pass {
    int run() throws IOException;
  }

  private final Thread owner;
  private final Loop loop;
  private final Pass pass;
  private final AtomicInteger state = new AtomicInteger(KEPT);
  private final AtomicLong takings = new AtomicLong();
  private volatile boolean recalled;
  private BooleanSupplier condition = () -> false;
  private @Nullable Throwable failure;

  /** Read without ordering, but only to ask whether it is the reader itself. */
  private @Nullable Thread borrower;

  LoopLoan(Thread owner, Loop loop, Pass pass) {
    this.owner = owner;
    this.loop = loop;
    this.pass = pass;
  }

  /** On the owner's thread: offers the loop after this pass, if the condition then still holds. */
  public void promise(BooleanSupplier condition) {
    this.condition = condition;
    recalled = false;
    state.set(PROMISED);
  }

  /** Takes the loop if it is on offer. The caller must then {@link #giveBack}. */
  public boolean take(Spinner spinner) {
    spinner.reset();
    while (state.get() == PROMISED && spinner.spin() < PROMISE_NS) {}
    if (state.get() != OFFERED || recalled || !state.compareAndSet(OFFERED, TAKEN)) {
      return false;
    }
    borrower = Thread.currentThread();
    takings.setOpaque(takings.getPlain() + 1);
    return true;
  }

  public boolean isHeldByCurrentThread() {
    return Thread.currentThread().equals(borrower);
  }

  /** Whether the owner wants the loop back. */
  public boolean isRecalled() {
    return recalled;
  }

  /** Runs one pass of the borrowed loop, and returns how much it did. */
  public int runPass() throws IOException {
    return pass.run();
  }

  /** Gives back a loop whose code the borrower was thrown out of, so that the owner ends it. */
  public void abandon(Throwable cause) {
    failure = cause;
    giveBack(true);
  }

  /**
   * With {@code unfinished} work, or a timer that is nearly due, the owner takes the loop at once.
   */
  public void giveBack(boolean unfinished) {
    borrower = null;
    if (unfinished || isTimerNear()) {
      recalled = true;
    }
    state.set(OFFERED);
    if (recalled) {
      LockSupport.unpark(owner);
    }
  }

  /** From any thread, after it has published work that only the owner does. */
  void recall() {
    if (state.get() != KEPT && !recalled) {
      recalled = true;
      LockSupport.unpark(owner);
    }
  }

  boolean isPromised() {
    return state.get() == PROMISED;
  }

  /** Returns once the owner has the loop again. */
  void lend() throws IOException {
    // The promise first and a last look second: a producer publishes first and recalls second, so
    // at least one of the two sees the other.
    if (pass.run() > 0 || !condition.getAsBoolean() || isTimerNear()) {
      state.set(KEPT);
      return;
    }
    state.set(OFFERED);
    for (long seen = -1; !recalled && seen != takings.getOpaque(); ) {
      seen = takings.getOpaque();
      LockSupport.parkNanos(this, IDLE_NS);
    }
    recalled = true;
    while (!state.compareAndSet(OFFERED, KEPT)) {
      LockSupport.park(this);
    }
    if (failure != null) {
      throw new IllegalStateException("the loop failed on a thread that had borrowed it", failure);
    }
  }

  /** Nobody runs a loop that is on offer, and a turn, for one, must be given back on time. */
  private boolean isTimerNear() {
    return loop.nextDeadlineNs() < loop.nowNs() + 2 * IDLE_NS;
  }
}
