package io.batonkv.loadgen.load;

import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.Timer;

/**
 * A closed loop of callers that pause between an answer and their next call. A client has as many
 * as its depth. All pause for equally long, so they wake in the order in which they began.
 */
final class ThinkingLoop implements Pacing {
  private final Loop loop;
  private final PacedClients clients;
  private final long thinkNs;
  private final Timer timer = new Timer(this::wake);

  // A ring of the callers that are pausing: the client of each, and when it wakes.
  private final int[] clientOf;
  private final long[] wakeNs;
  private int first;
  private int pausing;

  ThinkingLoop(Loop loop, PacedClients clients, int depth, long thinkNs) {
    this.loop = loop;
    this.clients = clients;
    this.thinkNs = thinkNs;
    clientOf = new int[clients.count() * depth];
    wakeNs = new long[clientOf.length];
  }

  /** The first calls are spread over one pause, or the callers would stay in step. */
  @Override
  public void start() {
    long nowNs = loop.nowNs();
    for (int caller = 0; caller < clientOf.length; caller++) {
      pause(caller % clients.count(), nowNs + (long) ((double) thinkNs * caller / clientOf.length));
    }
  }

  @Override
  public void onFinished(int client, boolean failed, long nowNs) {
    pause(client, nowNs + thinkNs);
  }

  @Override
  public void stop(long nowNs) {
    loop.cancel(timer);
  }

  private void pause(int client, long untilNs) {
    int last = (first + pausing++) % clientOf.length;
    clientOf[last] = client;
    wakeNs[last] = untilNs;
    if (pausing == 1) {
      loop.schedule(timer, untilNs);
    }
  }

  private void wake() {
    long nowNs = loop.nowNs();
    while (pausing > 0 && wakeNs[first] <= nowNs) {
      clients.startNext(clientOf[first], nowNs);
      first = (first + 1) % clientOf.length;
      pausing--;
    }
    if (pausing > 0) {
      loop.schedule(timer, wakeNs[first]);
    }
  }
}
