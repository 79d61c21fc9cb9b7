package io.batonkv.transport.schedule;

import static java.util.concurrent.TimeUnit.MICROSECONDS;

import java.nio.ByteBuffer;

/** Watches what one link does, for its {@link SenderReport}s. */
final class Reporter {
  /**
   * A caller that is back within this time is eager. To fill a NIC with turns for slower ones takes
   * so many links at once that little is gained, and each still waits for all the others.
   */
  static final long EAGER_NS = MICROSECONDS.toNanos(32);

  static final long LONG_AGO_NS = Long.MIN_VALUE / 2;

  final SenderReport report = new SenderReport();
  final InFlightOps reads = new InFlightOps();
  private final InFlightOps requests = new InFlightOps();
  private final Grant grant;
  private final TouchReporter touches;

  /**
   * The part of a mark that has been counted. Links start at random, so as to report out of step.
   */
  private double progress;

  private long doneAtNs = LONG_AGO_NS;
  private boolean readSinceReport;
  private boolean datagramsLost;

  Reporter(Grant grant, TurnObserver observer, double phase) {
    this.grant = grant;
    touches = new TouchReporter(observer);
    progress = phase;
  }

  /** A node that does not schedule says nothing, and is told nothing. */
  boolean nodeListens() {
    return grant.opsPerMark > 0;
  }

  int inFlight() {
    return reads.count() + requests.count();
  }

  /** Of a READ, or else of a request. */
  long bestLatencyNs() {
    return reads.bestLatencyNs() > 0 ? reads.bestLatencyNs() : requests.bestLatencyNs();
  }

  /** Returns whether a report is due. */
  boolean onPosted(Gate.Post post, long nowNs) {
    touches.add(nowNs);
    if (!nodeListens()) {
      of(post).onPostedUntimed();
      return false;
    }
    of(post).onPosted(nowNs);
    readSinceReport |= post == Gate.Post.READ;
    return count(1);
  }

  /** The time matters only if the node listens. */
  void onDone(Gate.Post post, long nowNs) {
    of(post).onDone(nowNs);
    doneAtNs = nowNs;
  }

  /** Counts operations towards the next mark, and returns whether they made one. */
  boolean count(int ops) {
    progress += (double) ops / grant.opsPerMark;
    if (progress < 1) {
      return false;
    }
    progress--;
    report.marks++;
    return true;
  }

  void onDatagramsLost() {
    datagramsLost = true;
  }

  /** Writes a report for the link's own connection, on which {@code held} calls wait. */
  void write(ByteBuffer message, int held, long nowNs) {
    (readSinceReport ? reads : requests).describe(report, held);
    report.flags =
        (readSinceReport ? 0 : SenderReport.TIMED_REQUEST)
            | (nowNs - doneAtNs <= EAGER_NS ? SenderReport.EAGER : 0)
            | (datagramsLost ? SenderReport.DATAGRAMS_LOST : 0);
    readSinceReport = false;
    datagramsLost = false;
    report.round = grant.round;
    report.write(message);
  }

  /** Writes a report for a datagram. */
  void write(ByteBuffer message, long latencyNs, long bestLatencyNs, boolean eager) {
    report.flags = SenderReport.BY_DATAGRAM | (eager ? SenderReport.EAGER : 0);
    report.inFlight = 1;
    report.latencyNs = latencyNs;
    // Datagrams begin when the NIC is busy, so the connection may know the idle path better.
    long connectionNs = bestLatencyNs();
    report.bestLatencyNs =
        connectionNs == 0 ? bestLatencyNs : Math.min(connectionNs, bestLatencyNs);
    report.round = grant.round;
    report.write(message);
  }

  private InFlightOps of(Gate.Post post) {
    return post == Gate.Post.READ ? reads : requests;
  }
}
