package io.batonkv.loadgen.load;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.Timer;

/** Keeps every client at its full depth: an operation starts when another ends. */
final class ClosedLoop implements Pacing {
  /** Calls to a dead node fail at once, and would otherwise be repeated as fast as they fail. */
  private static final long REST_AFTER_FAILURE_NS = MILLISECONDS.toNanos(10);

  private final Loop loop;
  private final PacedClients clients;
  private final Timer refill = new Timer(this::start);

  ClosedLoop(Loop loop, PacedClients clients) {
    this.loop = loop;
    this.clients = clients;
  }

  @Override
  public void start() {
    for (int client = 0; client < clients.count(); client++) {
      for (int free = clients.freeSlots(client); free > 0; free--) {
        clients.startNext(client, loop.nowNs());
      }
    }
  }

  @Override
  public void onFinished(int client, boolean failed, long nowNs) {
    if (!failed) {
      clients.startNext(client, nowNs);
    } else if (!refill.isScheduled()) {
      loop.schedule(refill, nowNs + REST_AFTER_FAILURE_NS);
    }
  }

  @Override
  public void stop(long nowNs) {
    loop.cancel(refill);
  }
}
