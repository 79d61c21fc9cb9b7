package io.batonkv.server.cluster;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.Timer;
import java.util.concurrent.atomic.AtomicLong;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Logs one line when the node's lease ends, and one when it has another. On the control loop. */
final class LeaseWatch {
  private static final Logger LOG = LoggerFactory.getLogger(Membership.class);

  private final Loop loop;
  private final Runnable onLost;
  private final Timer end = new Timer(this::onEnd);
  private long endNs;
  private boolean lost;
  private final AtomicLong losses = new AtomicLong();

  LeaseWatch(Loop loop, Runnable onLost) {
    this.loop = loop;
    this.onLost = onLost;
  }

  void onLease(long nextEndNs) {
    long nowNs = loop.nowNs();
    // A lease that waited for a slow worker may be over when it takes effect.
    if (nextEndNs <= nowNs) {
      return;
    }
    if (lost) {
      lost = false;
      LOG.info("this node has a lease again, after {} ms", NANOSECONDS.toMillis(nowNs - endNs));
    }
    endNs = nextEndNs;
    loop.schedule(end, endNs);
  }

  /** Any thread may ask. */
  long losses() {
    return losses.get();
  }

  /** The node wants no further lease, so the end of this one is no news. */
  void stop() {
    loop.cancel(end);
  }

  private void onEnd() {
    lost = true;
    losses.incrementAndGet();
    onLost.run();
    LOG.warn(
        "this node has lost its lease, and serves nothing until it has another; check that it reaches most voters, or raise --lease if hosts pause");
  }
}
