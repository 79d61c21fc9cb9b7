package io.batonkv.transport.schedule;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.batonkv.transport.rpc.Channel;
import io.batonkv.transport.rpc.ControlStream;
import io.batonkv.transport.rpc.DatagramChannel;
import java.net.ProtocolException;
import java.nio.ByteBuffer;

/**
 * Says when a link may send its next datagram. The link has one outstanding: the reply is the grant
 * for the next, which takes all the calls that have queued meanwhile. So a link's datagrams grow
 * fuller, and cheaper for each call, just when the node is busy.
 *
 * <p>A busy node also asks links to <i>hold</i> a call for a while, so that others join it. That
 * gives the same batches as a long queue at the node would, in about half the time.
 */
public final class DatagramPacer {
  /** A datagram with so many calls gains little from more, and is not held. */
  private static final int FULL_CALLS = 8;

  /** After so many datagrams with no two calls at once, a link is taken for one blocking caller. */
  private static final int LONE_DATAGRAMS = 32;

  private static final int TIMEOUT_ROUND_TRIPS = 3;
  private static final long MIN_TIMEOUT_NS = MILLISECONDS.toNanos(1);
  private static final long MAX_TIMEOUT_NS = MILLISECONDS.toNanos(500);

  // After this many time-outs in a row, and this long, the link goes back to its connection.
  private static final int MAX_TIMEOUTS = 4;
  private static final long MAX_SILENCE_NS = MILLISECONDS.toNanos(100);

  private static final long FIRST_PROBE_NS = MILLISECONDS.toNanos(10);
  private static final long LAST_PROBE_NS = SECONDS.toNanos(1);
  private static final long NONE = 0;

  private final Channel channel;
  private final DatagramChannel datagrams;
  private final Grant grant;
  private final Reporter reporter;

  /** A datagram has come from the node. Until then no call is risked on the path. */
  private boolean proven;

  private long probeAtNs = Reporter.LONG_AGO_NS;
  private long probeIntervalNs = FIRST_PROBE_NS;

  /** The sequence of the outstanding datagram. */
  private long awaited = NONE;

  private long sentAtNs;
  private long silentSinceNs;
  private long answeredAtNs = Reporter.LONG_AGO_NS;
  private long timeoutNs = MIN_TIMEOUT_NS;
  private int timeouts;
  private long roundTripNs;
  private long bestRoundTripNs;
  private long queuedSinceNs;

  /** A new link holds its first two datagrams, to see whether anything joins them. */
  private int sinceOverlap = LONE_DATAGRAMS - 2;

  private int queued;

  DatagramPacer(
      Channel channel,
      DatagramChannel datagrams,
      Grant grant,
      Reporter reporter,
      ControlStream gate) {
    this.channel = channel;
    this.datagrams = datagrams;
    this.grant = grant;
    this.reporter = reporter;
    datagrams.attach(new Control(gate));
  }

  /** Whether small calls go by datagram. */
  public boolean isOpen() {
    return grant.mode == Mode.DATAGRAMS && proven;
  }

  /**
   * As {@link #isOpen}, for a new call. A path that is wanted but not proven is tried now and then.
   */
  public boolean admits(long nowNs) {
    if (grant.mode == Mode.DATAGRAMS && !proven && nowNs >= probeAtNs) {
      if (probeIntervalNs == LAST_PROBE_NS) {
        refreshRoutes();
      }
      probeAtNs = nowNs + probeIntervalNs;
      probeIntervalNs = Math.min(2 * probeIntervalNs, LAST_PROBE_NS);
      datagrams.flush();
    }
    return isOpen();
  }

  /** A call has joined so many that are queued, while so many are unanswered. */
  public void onQueued(long nowNs, int queuedBefore, int unanswered) {
    queuedSinceNs = queuedBefore == 0 ? nowNs : queuedSinceNs;
    sinceOverlap = queuedBefore + unanswered > 0 ? 0 : sinceOverlap;
  }

  public boolean hasOutstanding() {
    return awaited != NONE;
  }

  /** When the outstanding datagram counts as lost. */
  public long lostAtNs() {
    return sentAtNs + timeoutNs;
  }

  /** When so many queued calls should go, once no datagram is outstanding. */
  public long sendAtNs(int calls) {
    return queuedSinceNs + (calls >= FULL_CALLS || isLone() ? 0 : grant.holdNs);
  }

  /**
   * Sends the frames that the caller has written, for so many of so many calls that were queued.
   */
  public void send(long nowNs, int calls, int ofQueued) {
    queued = ofQueued;
    if (reporter.count(calls)) {
      datagrams.announce();
    }
    if (roundTripNs == 0) {
      // Datagrams begin when the NIC is at its slowest, and repeating them would not help it.
      timeoutNs = Math.max(timeoutNs, timeoutFor(reporter.reads.latencyNs()));
    }
    awaited = datagrams.flush();
    sentAtNs = nowNs;
    silentSinceNs = timeouts == 0 ? nowNs : silentSinceNs;
    sinceOverlap = Math.min(sinceOverlap + 1, LONE_DATAGRAMS);
  }

  /** A datagram has come from the node, which had taken this sequence. */
  public void onAnswer(long nowNs, long answered) {
    timeouts = 0;
    silentSinceNs = nowNs;
    if (hasOutstanding() && answered >= awaited) {
      awaited = NONE;
      answeredAtNs = nowNs;
      roundTripNs = Math.max(1, nowNs - sentAtNs);
      bestRoundTripNs = bestRoundTripNs == 0 ? roundTripNs : Math.min(bestRoundTripNs, roundTripNs);
      timeoutNs = Math.max(timeoutNs / 2, timeoutFor(Math.max(roundTripNs, grant.holdNs)));
    }
  }

  /** Gives up the outstanding datagram, and after a long silence the path too. */
  public void onLost(long nowNs) {
    awaited = NONE;
    timeoutNs = Math.min(2 * timeoutNs, MAX_TIMEOUT_NS);
    if (++timeouts < MAX_TIMEOUTS || nowNs - silentSinceNs < MAX_SILENCE_NS) {
      return;
    }
    proven = false;
    timeoutNs = MIN_TIMEOUT_NS;
    probeIntervalNs = FIRST_PROBE_NS;
    refreshRoutes();
  }

  /** Either end's address handle may be the stale one. */
  private void refreshRoutes() {
    datagrams.path().refresh();
    reporter.onDatagramsLost();
    channel.announce();
  }

  private boolean isLone() {
    return sinceOverlap == LONE_DATAGRAMS;
  }

  private static long timeoutFor(long roundTripNs) {
    return Math.max(MIN_TIMEOUT_NS, Math.min(TIMEOUT_ROUND_TRIPS * roundTripNs, MAX_TIMEOUT_NS));
  }

  /** Reports ride on datagrams too, so that the link's own connection stays untouched. */
  private final class Control implements ControlStream {
    private final ControlStream gate;

    Control(ControlStream gate) {
      this.gate = gate;
    }

    @Override
    public int bytes() {
      return SenderReport.BYTES;
    }

    @Override
    public void write(ByteBuffer message) {
      boolean cameStraightBack = isLone() && queuedSinceNs - answeredAtNs <= Reporter.EAGER_NS;
      reporter.write(
          message, roundTripNs, bestRoundTripNs, queued >= FULL_CALLS || cameStraightBack);
    }

    @Override
    public void read(ByteBuffer buffer, int offset, int length) throws ProtocolException {
      proven = true;
      gate.read(buffer, offset, length);
    }
  }
}
