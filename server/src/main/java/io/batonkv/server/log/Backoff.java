package io.batonkv.server.log;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

/** Spaces out the tries at work that keeps failing, and may be costly each time. */
public final class Backoff {
  private static final long FIRST_NS = MILLISECONDS.toNanos(500);
  private static final long LAST_NS = SECONDS.toNanos(16);

  private long pauseNs;
  private long retryAtNs;

  public long remainingNs(long nowNs) {
    return pauseNs == 0 ? 0 : Math.max(0, retryAtNs - nowNs);
  }

  /** Returns whether this is the first failure since a success. */
  public boolean failed(long nowNs) {
    boolean first = pauseNs == 0;
    pauseNs = first ? FIRST_NS : Math.min(2 * pauseNs, LAST_NS);
    retryAtNs = nowNs + pauseNs;
    return first;
  }

  /** Something has changed that may let the next try succeed, so it need not wait. */
  public void endPause() {
    retryAtNs = 0;
  }

  /** The work has become urgent, so this pause is cut to the shortest. */
  public void shortenPause() {
    if (pauseNs > FIRST_NS) {
      retryAtNs -= pauseNs - FIRST_NS;
      pauseNs = FIRST_NS;
    }
  }

  public void succeeded() {
    pauseNs = 0;
  }
}
