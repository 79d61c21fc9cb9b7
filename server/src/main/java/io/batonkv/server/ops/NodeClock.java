package io.batonkv.server.ops;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

/**
 * A node's clock, which decides when entries expire and may differ from this machine's. It lags by
 * the time that the reading took to arrive, so that no entry is restored to expire early.
 */
record NodeClock(long readMs, long receivedAtNs) {
  long nowMs() {
    return readMs + NANOSECONDS.toMillis(System.nanoTime() - receivedAtNs);
  }
}
