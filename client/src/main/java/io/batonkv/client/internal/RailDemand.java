package io.batonkv.client.internal;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MICROSECONDS;

import io.batonkv.protocol.wire.RailAdvice;
import java.net.ProtocolException;
import java.nio.ByteBuffer;

/**
 * Weighs what a link carries, reports that to the node, and passes its advice on. An idle link says
 * nothing, and nor does one that is on no rail.
 */
final class RailDemand {
  /** An operation counts as one, and one more for each so many bytes: a NIC takes about as long. */
  private static final int BYTES_PER_UNIT = 256;

  private static final int UNITS_PER_REPORT = 512;
  private static final long MIN_INTERVAL_NS = MICROSECONDS.toNanos(500);

  private final NodeLink link;
  private final RequestWriter requests;
  private int calls;
  private int largeCalls;
  private long units;
  private long operations;
  private long unreported = UNITS_PER_REPORT * 3 / 4;
  private long notBeforeNs;
  private int reported;
  private boolean awaitingAdvice;

  RailDemand(NodeLink link, RequestWriter requests) {
    this.link = link;
    this.requests = requests;
  }

  boolean isIdle() {
    return calls == 0;
  }

  int smallCalls() {
    return calls - largeCalls;
  }

  /** The unfinished calls for which {@link Call#takesAnyRail} holds. */
  int largeCalls() {
    return largeCalls;
  }

  void onStarted(Call call) {
    calls++;
    largeCalls += call.takesAnyRail() ? 1 : 0;
  }

  /** For a call that uses the connection, so that a report touches no connection that is idle. */
  void reportIfDue(long nowNs) {
    if (unreported >= UNITS_PER_REPORT && nowNs >= notBeforeNs && !awaitingAdvice) {
      report(nowNs);
    }
  }

  void onLetGo(Call call) {
    calls--;
    largeCalls -= call.takesAnyRail() ? 1 : 0;
  }

  void onAnswered(Call call, int replyBytes) {
    RailLinks railLinks = link.peer.railLinks();
    if (railLinks == null) {
      return;
    }
    // Reports go on the connection's main link, whichever has done the work.
    RailDemand own = requireNonNull(link.peer.link()).demand;
    int weight = 1 + (call.request.valueLength() + replyBytes) / BYTES_PER_UNIT;
    own.unreported += weight;
    // Large calls keep the reports coming, but are not what the link's own rail carries.
    if (!call.takesAnyRail()) {
      own.units += weight;
      own.operations++;
    }
    if (call.isGet()) {
      railLinks.noteValue(replyBytes);
    }
  }

  void onAdvice(ByteBuffer buffer, int offset, int length) throws ProtocolException {
    RailAdvice.check(buffer, offset, length);
    awaitingAdvice = false;
    RailLinks railLinks = link.peer.railLinks();
    if (railLinks != null) {
      railLinks.onAdvice(link, buffer, offset);
    }
  }

  /** Tells the node that the peer's calls go to another link from now on. */
  void passTo(RailDemand successor) {
    successor.requests.reportDemand(reported, 0);
    requests.reportDemand(0, 0);
  }

  private void report(long nowNs) {
    RailLinks railLinks = link.peer.railLinks();
    if (railLinks != null && railLinks.hasChoice() && link.equals(link.peer.link())) {
      long weight = operations == 0 ? 0 : railLinks.smallCalls() * units / operations;
      reported = (int) Math.min(weight, Integer.MAX_VALUE);
      units = 0;
      operations = 0;
      unreported = 0;
      notBeforeNs = nowNs + MIN_INTERVAL_NS;
      awaitingAdvice = true;
      requests.reportDemand(reported, railLinks.acceptable(nowNs));
    }
  }
}
