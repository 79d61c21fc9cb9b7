package io.batonkv.transport.link;

import static java.util.concurrent.TimeUnit.MICROSECONDS;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.io.IOException;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Lets another thread run a loop while the loop's own stands aside. A caller that would only wait
 * for the loop then does the work itself, and spares two hand-overs and a core. It spins and sleeps
 * on the loop as the owner would.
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

  /**
   * The same on a busy host, where any thread may be this late, and where each of the owner's looks
   * at the loan takes the core from the borrower.
   */
  private static final long BUSY_HOST_IDLE_NS = MILLISECONDS.toNanos(10);

  /** A borrower that keeps the loop for longer is recalled, so that the owner can stop looking. */
  private static final long MAX_TAKEN_NS = MILLISECONDS.toNanos(100);

  /** The owner has only a pass to finish before it keeps a promise, if it has a core. */
  private static final long PROMISE_NS = MICROSECONDS.toNanos(20);

  private enum State {
    KEPT,
    PROMISED,
    OFFERED,
    TAKEN
  }

  private final Thread owner;
  private final LoopThread lender;
  private final AtomicReference<State> state = new AtomicReference<>(State.KEPT);
  private final AtomicLong takings = new AtomicLong();
  private volatile boolean recalled;
  private volatile boolean hostBusy;
  private BooleanSupplier condition = () -> false;
  private @Nullable Throwable failure;

  /** Read without ordering, but only to ask whether it is the reader itself. */
  private @Nullable Thread borrower;

  LoopLoan(Thread owner, LoopThread lender) {
    this.owner = owner;
    this.lender = lender;
  }

  /** On the owner's thread: offers the loop after this pass, if the condition then still holds. */
  public void promise(BooleanSupplier condition) {
    this.condition = condition;
    recalled = false;
    state.set(State.PROMISED);
  }

  /** Takes the loop if it is on offer. The caller must then {@link #giveBack}. */
  public boolean take(Spinner spinner) {
    spinner.reset();
    while (state.get() == State.PROMISED && spinner.spin(PROMISE_NS)) {}
    if (state.get() == State.PROMISED) {
      // The caller may have taken the owner's core when it was woken. To go on without the loop
      // would break the promise, and the same would happen after every call.
      LockSupport.parkNanos(this, PROMISE_NS);
    }
    if (state.get() != State.OFFERED
        || recalled
        || !state.compareAndSet(State.OFFERED, State.TAKEN)) {
      return false;
    }
    borrower = Thread.currentThread();
    lender.loop().onWait();
    takings.setOpaque(takings.getPlain() + 1);
    return true;
  }

  public boolean isHeldByCurrentThread() {
    return Thread.currentThread().equals(borrower);
  }

  /** Whether the owner wants the loop back. */
  boolean isRecalled() {
    return recalled;
  }

  /**
   * Runs one pass of the borrowed loop, or waits for work. Returns false instead if the borrower
   * must give the loop back: it was recalled, or was interrupted and so cannot sleep.
   */
  public boolean step() throws IOException {
    if (recalled || Thread.currentThread().isInterrupted()) {
      return false;
    }
    lender.step();
    return true;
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
    assert state.get() == State.TAKEN : "a loop that is " + state + " was given back";
    borrower = null;
    if (hostBusy != lender.isHostBusy()) {
      hostBusy = lender.isHostBusy();
    }
    if (unfinished || isTimerNear()) {
      recalled = true;
    }
    state.set(State.OFFERED);
    if (recalled) {
      LockSupport.unpark(owner);
    }
  }

  /** From any thread, after it has published work that only the owner does. */
  void recall() {
    if (state.get() != State.KEPT && !recalled) {
      recalled = true;
      LockSupport.unpark(owner);
    }
  }

  boolean isPromised() {
    return state.get() == State.PROMISED;
  }

  /** Returns once the owner has the loop again. */
  void lend() throws IOException {
    // The promise first and a last look second: a producer publishes first and recalls second, so
    // at least one of the two sees the other.
    if (lender.runPass() > 0 || !condition.getAsBoolean() || isTimerNear()) {
      state.set(State.KEPT);
      return;
    }
    hostBusy = lender.isHostBusy();
    state.set(State.OFFERED);
    for (long keptNs = 0;
        !recalled && keptNs <= (state.get() == State.TAKEN ? MAX_TAKEN_NS : 0); ) {
      long seen = takings.getOpaque();
      long waitNs = hostBusy ? BUSY_HOST_IDLE_NS : IDLE_NS;
      LockSupport.parkNanos(this, waitNs);
      keptNs = seen == takings.getOpaque() ? keptNs + waitNs : 0;
    }
    recalled = true;
    lender.endSleep();
    while (!state.compareAndSet(State.OFFERED, State.KEPT)) {
      LockSupport.park(this);
    }
    if (failure != null) {
      throw new IllegalStateException("the loop failed on a thread that had borrowed it", failure);
    }
  }

  /** Nobody runs a loop that is on offer, and a turn, for one, must be given back on time. */
  private boolean isTimerNear() {
    Loop loop = lender.loop();
    return loop.nextDeadlineNs() < loop.nowNs() + 2 * IDLE_NS;
  }
}
