package io.batonkv.transport.rpc;

import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;

/**
 * A part of the {@link BufferBudget}, given out first come, first served. Any thread may use it.
 * Its lock is taken only while someone waits.
 */
final class BudgetShare {
  private final long sizeBytes;
  private final Runnable onTaken;
  private final AtomicLong used = new AtomicLong();
  private final Set<BudgetClaim> waiting = new LinkedHashSet<>();

  // A waiter sets this and then looks at what is used; a giver does the reverse. So at least one of
  // the two sees the other.
  private volatile boolean contended;

  BudgetShare(long sizeBytes, Runnable onTaken) {
    this.sizeBytes = sizeBytes;
    this.onTaken = onTaken;
  }

  long usedBytes() {
    return used.get();
  }

  boolean isContended() {
    return contended;
  }

  synchronized int waiters() {
    return waiting.size();
  }

  /** Never goes ahead of one that waits. */
  boolean tryTake(long bytes) {
    return !contended && takeIfFree(bytes);
  }

  boolean takeIfFree(long bytes) {
    for (long before = used.get(); bytes <= sizeBytes - before; before = used.get()) {
      if (used.compareAndSet(before, before + bytes)) {
        onTaken.run();
        return true;
      }
    }
    return false;
  }

  void give(long bytes) {
    long left = used.addAndGet(-bytes);
    assert left >= 0 : "more was given back to the pool than was taken";
    if (contended) {
      grant();
    }
  }

  synchronized void enqueue(BudgetClaim claim) {
    waiting.add(claim);
    contended = true;
    grant();
  }

  /** Returns false if it has been granted meanwhile. */
  synchronized boolean withdraw(BudgetClaim claim) {
    boolean waited = waiting.remove(claim);
    grant();
    return waited;
  }

  private synchronized void grant() {
    for (Iterator<BudgetClaim> claims = waiting.iterator(); claims.hasNext(); ) {
      BudgetClaim first = claims.next();
      if (!takeIfFree(first.bytes())) {
        return;
      }
      claims.remove();
      first.grant();
    }
    contended = false;
  }
}
