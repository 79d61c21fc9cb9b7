package io.batonkv.server.simulation.cluster;

import io.batonkv.server.persist.BlockingRunner;
import io.batonkv.transport.link.Timer;
import java.io.IOException;
import java.io.UncheckedIOException;

/** A journal's thread, which takes a while to answer a wake-up, as a disk does. */
final class DiskRunner implements BlockingRunner {
  private final SimulatedThread thread;
  private final long latencyNs;
  private final Timer timer = new Timer(this::work);
  private Chore chore;

  DiskRunner(SimulatedThread thread, long latencyNs) {
    this.thread = thread;
    this.latencyNs = latencyNs;
  }

  @Override
  public void start(Chore chore) {
    this.chore = chore;
    wake();
  }

  @Override
  public void wake() {
    if (chore != null && workWithin(latencyNs)) {
      thread.wake();
    }
  }

  @Override
  public void stop() {
    chore = null;
    thread.loop.cancel(timer);
  }

  private boolean workWithin(long ns) {
    long dueNs = thread.loop.nowNs() + Math.max(1, ns);
    boolean sooner = !timer.isScheduled() || dueNs < timer.deadlineNs();
    if (sooner) {
      thread.loop.schedule(timer, dueNs);
    }
    return sooner;
  }

  private void work() {
    try {
      long waitNs = chore.doWork();
      if (waitNs != Long.MAX_VALUE) {
        workWithin(waitNs);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
