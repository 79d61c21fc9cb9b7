package io.batonkv.server.simulation;

import static org.junit.jupiter.api.Assertions.assertFalse;

import io.batonkv.server.persist.BlockingRunner;
import java.io.IOException;
import java.io.UncheckedIOException;

/**
 * A thread that runs when a test lets it. It sleeps for as long as its chore asks unless it is
 * woken, so a wake-up that the product forgets is missed here too.
 */
final class VirtualRunner implements BlockingRunner {
  final String job;
  private final VirtualClock clock;
  private Chore chore;
  private long dueAtNs;
  private boolean woken;
  private boolean running;
  private Exception failure;

  VirtualRunner(String job, VirtualClock clock) {
    this.job = job;
    this.clock = clock;
  }

  @Override
  public void start(Chore chore) {
    this.chore = chore;
  }

  @Override
  public void wake() {
    woken = true;
  }

  @Override
  public void stop() {
    assertFalse(running);
    chore = null;
  }

  /** Whether it is inside a call, further up the stack. */
  boolean isRunning() {
    return running;
  }

  /** The fault of the disk that ended it, or null. */
  Exception failure() {
    return failure;
  }

  long dueAtNs() {
    return (chore == null || running) ? Long.MAX_VALUE : woken ? 0 : dueAtNs;
  }

  void runIfDue() {
    if (dueAtNs() > clock.nowNs()) {
      return;
    }
    woken = false;
    running = true;
    try {
      long waitNs = chore.doWork();
      dueAtNs = clock.nowNs() + Math.min(waitNs, Long.MAX_VALUE - clock.nowNs());
    } catch (IOException | UncheckedIOException e) {
      failure = e;
      chore = null;
    } finally {
      running = false;
    }
  }
}
