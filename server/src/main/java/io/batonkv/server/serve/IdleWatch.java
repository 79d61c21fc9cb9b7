package io.batonkv.server.serve;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.Timer;
import java.util.ArrayDeque;
import java.util.LinkedHashSet;
import java.util.Set;

/**
 * Closes a worker's links that have been idle for the time-out, or up to a quarter longer. One
 * timer serves them all, so a link costs no wake-up of its own.
 */
final class IdleWatch {
  private static final int SWEEPS = 4;

  /** Links that went quiet together are closed a few at a time, with requests served in between. */
  private static final int CLOSED_AT_ONCE = 16;

  private static final long PAUSE_NS = MILLISECONDS.toNanos(10);

  private final Loop loop;
  private final long timeoutNs;
  private final Set<ServedLink> links = new LinkedHashSet<>();
  private final ArrayDeque<ServedLink> due = new ArrayDeque<>();
  private final Timer sweep = new Timer(this::sweep);
  private final Timer closing = new Timer(this::closeSome);

  IdleWatch(Loop loop, long timeoutNs) {
    this.loop = loop;
    this.timeoutNs = timeoutNs;
  }

  void add(ServedLink link) {
    if (timeoutNs > 0) {
      links.add(link);
      link.activeAtNs = loop.nowNs();
      sweepLater();
    }
  }

  void remove(ServedLink link) {
    links.remove(link);
  }

  private void sweepLater() {
    if (!links.isEmpty() && !sweep.isScheduled()) {
      loop.schedule(sweep, loop.nowNs() + timeoutNs / SWEEPS);
    }
  }

  private void sweep() {
    long nowNs = loop.nowNs();
    due.clear();
    for (ServedLink link : links) {
      if (isIdle(link, nowNs)) {
        due.add(link);
      }
    }
    closeSome();
    sweepLater();
  }

  private void closeSome() {
    long nowNs = loop.nowNs();
    for (int i = 0; i < CLOSED_AT_ONCE && !due.isEmpty(); i++) {
      ServedLink link = due.remove();
      if (isIdle(link, nowNs)) {
        link.closeAsIdle();
      }
    }
    if (!due.isEmpty()) {
      loop.schedule(closing, nowNs + PAUSE_NS);
    }
  }

  private boolean isIdle(ServedLink link, long nowNs) {
    if (link.wasActive()) {
      link.activeAtNs = nowNs;
    }
    return nowNs - link.activeAtNs >= timeoutNs;
  }
}
