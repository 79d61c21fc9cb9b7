package io.batonkv.server.persist;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.batonkv.transport.link.LoopLoan;
import io.batonkv.transport.link.LoopThread;
import io.batonkv.transport.link.Spinner;
import java.io.IOException;
import java.util.function.Consumer;
import java.util.function.LongSupplier;

/**
 * Runs a log's syncs, and also the worker's loop while that serves only one write at a time. One
 * thread then reads the request, syncs and answers. That spares the two wake-ups of a hand-over,
 * each of which waits for a core on a busy host.
 *
 * <p>The loop is only on {@link LoopLoan loan}, and is on offer during each sync. If the disk is
 * slow or hangs, the worker's own thread takes it back within milliseconds, and does not offer it
 * again until a sync has ended. The first sync that was shared with another request ends the loan
 * too.
 */
public final class BorrowingRunner implements BlockingRunner {
  /** So many syncs in a row must each have been for a lone request. */
  private static final int LONE_SYNCS = 2;

  /** The lender looks at its loan every millisecond, which is not worth it for rare writes. */
  private static final long MAX_GAP_NS = MILLISECONDS.toNanos(50);

  private final ThreadRunner runner;
  private final LoopThread worker;
  private final LoopLoan loan;
  private final LongSupplier requests;
  private final Consumer<Throwable> onFailure;
  private volatile boolean wantsLoan;

  // The rest is only for this runner's thread.
  private final Spinner spinner = new Spinner();
  private long requestsAtSync;
  private long syncedAtNs;
  private int loneSyncs;
  private boolean hasResults;
  private boolean isSyncDue;

  /**
   * @param requests how many the worker has taken, of any kind
   */
  public BorrowingRunner(
      String name, LoopThread worker, LongSupplier requests, Consumer<Throwable> onFailure) {
    this.worker = worker;
    this.requests = requests;
    this.onFailure = onFailure;
    runner = new ThreadRunner(name, onFailure);
    loan = worker.loan();
  }

  @Override
  public void start(Chore chore) {
    runner.start(() -> work(chore));
  }

  @Override
  public void wake() {
    if (loan.isHeldByCurrentThread()) {
      isSyncDue = true;
      return;
    }
    if (wantsLoan && worker.isCurrent()) {
      wantsLoan = false;
      loan.promise(() -> true);
    }
    runner.wake();
  }

  @Override
  public void onResults(Runnable wakeWorker) {
    if (runner.isCurrent()) {
      hasResults = true;
    } else {
      wakeWorker.run();
    }
  }

  @Override
  public void stop() {
    runner.stop();
  }

  private long work(Chore chore) throws IOException {
    long waitNs = chore.doWork();
    while (hasResults) {
      hasResults = false;
      boolean lone = servesALoneWriter();
      wantsLoan = lone;
      if (!lone || !loan.take(spinner)) {
        worker.wake();
        break;
      }
      runLoopUntilASyncIsDue();
      waitNs = chore.doWork();
    }
    return waitNs;
  }

  private boolean servesALoneWriter() {
    long count = requests.getAsLong();
    long nowNs = worker.loop().nowNs();
    boolean lone = count == requestsAtSync + 1 && nowNs - syncedAtNs < MAX_GAP_NS;
    loneSyncs = lone ? Math.min(loneSyncs + 1, LONE_SYNCS) : 0;
    requestsAtSync = count;
    syncedAtNs = nowNs;
    return loneSyncs == LONE_SYNCS;
  }

  private void runLoopUntilASyncIsDue() {
    isSyncDue = false;
    try {
      while (!isSyncDue && loan.step()) {}
      // The offer that follows is the one that this sync has earned.
      wantsLoan = !isSyncDue;
      loan.giveBack(!isSyncDue);
    } catch (IOException | RuntimeException | Error e) {
      // First, so that the node names this cause and not the loan.
      onFailure.accept(e);
      loan.abandon(e);
    }
  }
}
