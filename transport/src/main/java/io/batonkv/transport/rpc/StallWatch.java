package io.batonkv.transport.rpc;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.Timer;
import java.io.IOException;
import java.util.Locale;
import java.util.function.Consumer;

/**
 * Ends a link whose client makes no use of its {@link BufferQuota} while other links wait for the
 * pool.
 */
final class StallWatch {
  private static final int STALLED_PERIODS = 4;

  /** A client that moves less than this in all those periods has stalled, even if it trickles. */
  private static final int LEAST_BYTES = 64 << 10;

  private final Loop loop;
  private final BufferQuota quota;
  private final long periodNs;
  private final Consumer<IOException> fail;
  private final Timer timer = new Timer(this::look);
  private long movedBytes;
  private int stalledPeriods;

  StallWatch(Loop loop, BufferQuota quota, long timeoutNs, Consumer<IOException> fail) {
    periodNs = timeoutNs / STALLED_PERIODS;
    this.loop = loop;
    this.quota = quota;
    this.fail = fail;
  }

  /** It goes on for as long as the quota holds any of the pool. */
  void start() {
    if (!timer.isScheduled()) {
      loop.schedule(timer, loop.nowNs() + periodNs);
    }
  }

  void stop() {
    loop.cancel(timer);
  }

  void onMoved(int bytes) {
    movedBytes += bytes;
  }

  private void look() {
    String awaited = quota.awaitedOfClient();
    if (awaited == null || movedBytes >= LEAST_BYTES) {
      movedBytes = 0;
      stalledPeriods = 0;
    } else if (!quota.awaitsOwnNic()
        && ++stalledPeriods >= STALLED_PERIODS
        && quota.keepsOthersWaiting()) {
      fail.accept(
          new StalledException(
              String.format(
                  Locale.ROOT,
                  "it did not %s for %d ms, while other links waited for its room in --buffer-pool",
                  awaited,
                  NANOSECONDS.toMillis(stalledPeriods * periodNs))));
      return;
    }
    if (quota.holdsAny()) {
      start();
    }
  }
}
