package io.batonkv.transport.rpc;

/** What one link holds of a {@link BudgetShare}, or waits for. It is reused, by the link's loop. */
final class BudgetClaim {
  private final BudgetShare share;
  private final Runnable onGranted;
  private long bytes;
  private volatile boolean granted;

  /** After a wait, {@code onGranted} runs on whichever thread freed the space. */
  BudgetClaim(BudgetShare share, Runnable onGranted) {
    this.share = share;
    this.onGranted = onGranted;
  }

  /** Returns whether it has that much. If not, it is queued, and holds nothing meanwhile. */
  boolean ask(long wantedBytes) {
    if (bytes < wantedBytes) {
      drop();
      bytes = wantedBytes;
      if (share.tryTake(bytes)) {
        granted = true;
      } else {
        share.enqueue(this);
      }
    }
    return granted;
  }

  long bytes() {
    return bytes;
  }

  boolean isAsked() {
    return bytes > 0;
  }

  boolean isGranted() {
    return granted;
  }

  boolean keepsOthersWaiting() {
    return granted && share.isContended();
  }

  /** Gives back part of a claim that has been granted. */
  void shrinkTo(long fewerBytes) {
    if (fewerBytes < bytes) {
      share.give(bytes - fewerBytes);
      bytes = fewerBytes;
      granted = fewerBytes > 0;
    }
  }

  /** Leaves what it was granted to the caller to give back. */
  long handOver() {
    long held = bytes;
    bytes = 0;
    granted = false;
    return held;
  }

  void drop() {
    if (bytes > 0) {
      boolean held = granted || !share.withdraw(this);
      long asked = handOver();
      if (held) {
        share.give(asked);
      }
    }
  }

  void grant() {
    granted = true;
    onGranted.run();
  }
}
