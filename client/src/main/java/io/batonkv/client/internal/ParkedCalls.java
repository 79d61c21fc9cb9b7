package io.batonkv.client.internal;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.Timer;
import java.util.LinkedHashSet;
import java.util.Set;

/**
 * One link's requests that wait at the node for a change. They wait far longer than a time-out, so
 * that idle watches cost next to nothing. Meanwhile the link asks for the map now and then, and
 * each answer puts off all their deadlines. Without an answer they turn slow, and fail, as any call
 * does.
 */
final class ParkedCalls {
  private final Session session;
  private final NodeLink link;
  private final Loop loop;
  private final Set<Long> ids = new LinkedHashSet<>(0);
  private final Timer ping = new Timer(this::ping);

  ParkedCalls(Session session, NodeLink link) {
    this.session = session;
    this.link = link;
    loop = session.view.loop;
  }

  /** The time between two signs of life, by which such a call's deadline is later than others'. */
  static long intervalNs(Session session) {
    return session.timeoutNs / 2;
  }

  void add(Call call) {
    ids.add(call.id());
    // A call that has come through an outage has little time left.
    pingWithin((call.deadlineNs - loop.nowNs()) / 2);
  }

  /** Returns whether the reply with this id is to one of them. */
  boolean remove(long id) {
    return ids.remove(id);
  }

  /** The node has answered a request for its map, and the link has {@code heard} so much in all. */
  void onAlive(long heard) {
    long nowNs = loop.nowNs();
    for (long id : ids) {
      Call call = link.pending(id);
      if (call != null && isWaiting(call, nowNs)) {
        call.heardBefore = heard;
        call.deadlineNs = nowNs + intervalNs(session) + session.timeoutNs;
        session.callTable.pending.putOff(call, call.deadlineNs);
      }
    }
    pingWithin(Long.MAX_VALUE);
  }

  void close() {
    ids.clear();
    loop.cancel(ping);
  }

  /** One that has only just been sent may yet be turned away, as it has been all along. */
  private boolean isWaiting(Call call, long nowNs) {
    long ageNs = nowNs - call.linkedAtNs;
    return ageNs >= intervalNs(session) / 8 && ageNs < MILLISECONDS.toNanos(call.argument);
  }

  private void pingWithin(long delayNs) {
    long dueNs = loop.nowNs() + Math.min(delayNs, intervalNs(session));
    if (!ids.isEmpty() && (!ping.isScheduled() || dueNs < ping.deadlineNs())) {
      loop.schedule(ping, dueNs);
    }
  }

  private void ping() {
    if (!ids.isEmpty()) {
      link.askForMap(loop.nowNs());
    }
  }
}
