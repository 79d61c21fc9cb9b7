package io.batonkv.transport.schedule;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.batonkv.transport.link.Loop;
import io.batonkv.transport.schedule.ScheduleSettings.Policy;
import java.util.BitSet;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * The receiver's side of one NIC. From what all workers' links report, it decides their modes, how
 * long datagrams are held, and how many turns run at once. It has no timer, so an idle node does
 * nothing. Thread-safe.
 */
public final class Scheduler {
  /** The window while no link takes turns. */
  public static final int OPEN = 0;

  /** Reports then cost a NIC under 1%. */
  static final int OPS_PER_MARK = 128;

  /** A node with fewer workers asks for fewer reports, since each takes a worker's time. */
  private static final int WORKERS_FOR_ALL_REPORTS = 4;

  /** After this long without a report, what was learnt is of another load. */
  private static final long SILENCE_NS = SECONDS.toNanos(1);

  /** No round trip is quicker. One that seems so was timed by a coarse clock. */
  private static final long LEAST_LATENCY_NS = 1000;

  private final ScheduleSettings settings;

  /** Set if the settings leave nothing to search for. */
  private final @Nullable LinkPlan pinned;

  private final List<Window> shares = new CopyOnWriteArrayList<>();
  private final HeavyLinks heavy = new HeavyLinks();
  private final HoldTime hold = new HoldTime();
  private final WindowSize windowSize = new WindowSize();
  private @Nullable ModeSearch search;
  private GoodputSample sample = new GoodputSample(0);
  private volatile LinkPlan plan;
  private volatile double goodput;
  private volatile boolean listening;

  /** The workers that have yet to move all their links to the plan. */
  private final BitSet moving = new BitSet();

  private long movedAtNs;

  /** The start of the sample by which links are weighed. Turns may multiply the mean at once. */
  private long meanFromNs;

  private long lastReportNs = Reporter.LONG_AGO_NS;
  private long bestLatencyNs = Long.MAX_VALUE;
  private int links;
  private int linksWithDatagrams;
  private int linksEver;
  private long turns;
  private long waitedMicros;

  public Scheduler(ScheduleSettings settings) {
    this.settings = settings;
    if (settings.window() != ScheduleSettings.ADAPTIVE) {
      pinned = new LinkPlan(Mode.TURNS, false);
    } else {
      pinned = settings.policy() == Policy.DATAGRAMS ? new LinkPlan(Mode.DATAGRAMS, false) : null;
    }
    plan = pinned != null ? pinned : LinkPlan.OPEN;
    listening = pinned != null;
  }

  /** Adds a worker, before any link. The executor runs tasks on that worker's loop, later. */
  public synchronized Window addWorker(Loop loop, Executor executor) {
    Window share = new Window(this, shares.size(), loop, executor);
    shares.add(share);
    return share;
  }

  /** How many links may have a turn at once, or {@link #OPEN}. */
  public int window() {
    return plan.mode() == Mode.TURNS ? turnsAtOnce() : OPEN;
  }

  /** Whether light links send datagrams. */
  public boolean usesDatagrams() {
    return plan.mode() == Mode.DATAGRAMS;
  }

  /** How long they may hold a call for others to join it. */
  public long holdMicros() {
    return usesDatagrams() ? NANOSECONDS.toMicros(holdNs()) : 0;
  }

  public synchronized long linksHeavy() {
    return heavy.count();
  }

  /** Turns granted so far. */
  public synchronized long turns() {
    return turns;
  }

  /** The time from knock to grant, summed over those turns. */
  public synchronized long waitedMicros() {
    return waitedMicros;
  }

  public long linksWaiting() {
    return shares.stream().mapToLong(Window::waiting).sum();
  }

  /**
   * Distinct links heard from in the latest second. One that only READs is heard when it reports or
   * renews its lease.
   */
  public long linksTouched() {
    return shares.stream().mapToLong(Window::touched).sum();
  }

  ScheduleSettings settings() {
    return settings;
  }

  int workers() {
    return shares.size();
  }

  LinkPlan plan() {
    return plan;
  }

  int opsPerMark() {
    return OPS_PER_MARK * Math.max(1, WORKERS_FOR_ALL_REPORTS / workers());
  }

  int turnsAtOnce() {
    return settings.window() != ScheduleSettings.ADAPTIVE ? settings.window() : windowSize.get();
  }

  /** A probe holds calls for long, to show how full the links' datagrams could be. */
  int holdNs() {
    return plan.probing() ? (int) MILLISECONDS.toNanos(1) : hold.ns();
  }

  /** Operations in a nanosecond, by which turns are planned; zero before the first sample. */
  double goodput() {
    return goodput;
  }

  synchronized double knockIntervalNs() {
    return search == null ? 0 : search.knockIntervalNs();
  }

  /**
   * Whether senders should report. A node that has only ever had a few links leaves them in peace.
   */
  boolean isListening() {
    return listening;
  }

  /** Returns the link's number. */
  synchronized int onJoined(boolean hasDatagrams) {
    links++;
    linksWithDatagrams += hasDatagrams ? 1 : 0;
    if (!listening && settings.policy() != Policy.OFF && links >= ModeSearch.CONGESTED_LINKS) {
      listening = true;
      shares.forEach(Window::onChange);
    }
    return linksEver++;
  }

  synchronized void onLeft(boolean hadDatagrams) {
    links--;
    linksWithDatagrams -= hadDatagrams ? 1 : 0;
  }

  synchronized void onTurnBegan(long waitedNs) {
    turns++;
    waitedMicros += NANOSECONDS.toMicros(waitedNs);
  }

  /** A worker has told all its links of a plan. */
  synchronized void onMoved(int worker, LinkPlan followed, long nowNs) {
    if (followed.equals(plan) && moving.get(worker)) {
      moving.clear(worker);
      movedAtNs = nowNs;
      sample = new GoodputSample(nowNs);
    }
  }

  /** Whether a light link that did so many operations in this time becomes heavy. */
  synchronized boolean admitHeavy(int ops, long fromNs, long toNs) {
    // While links are moved, the last to go have the NIC to themselves, and would pass for heavy.
    return settings.window() == ScheduleSettings.ADAPTIVE
        && moving.isEmpty()
        && !plan.probing()
        && fromNs >= movedAtNs
        && (plan.mode() != Mode.TURNS || meanFromNs >= movedAtNs)
        && heavy.admit(ops / (double) Math.max(1, toNs - fromNs));
  }

  /** A heavy link that makes no mark for this long becomes light. */
  synchronized long heavyForNs() {
    return (long) Math.min(opsPerMark() / heavy.leastRate(), (double) SILENCE_NS);
  }

  synchronized void releaseHeavy() {
    heavy.release();
  }

  /** Takes a link's report, with all else that its worker has had since its last. */
  synchronized void onReport(
      long nowNs, Window from, WindowSlot slot, SenderReport report, int newMarks) {
    if (nowNs - lastReportNs > SILENCE_NS) {
      startAfresh(nowNs);
    }
    lastReportNs = nowNs;
    long opsBefore = sample.ops;
    from.moveCounts(sample);
    addMarks(slot, report, newMarks);
    if (report.hasLatency()) {
      addLatency(from, slot, report);
    }
    if (search != null) {
      search.onProgress(nowNs, sample.ops - opsBefore, sample);
      adopt(search.plan(), nowNs);
    }
    if (sample.isComplete(nowNs)) {
      endSample(nowNs);
    }
  }

  private void addMarks(WindowSlot slot, SenderReport report, int marks) {
    long ops = report.has(SenderReport.BY_DATAGRAM) ? 0 : (long) marks * opsPerMark();
    sample.ops += ops;
    sample.marks += marks;
    sample.staleMarks += report.round == slot.round ? 0 : marks;
    if (slot.heavy) {
      sample.heavyOps += ops;
    } else {
      sample.lightMarks += marks;
      sample.eagerMarks += report.has(SenderReport.EAGER) ? marks : 0;
    }
  }

  private void addLatency(Window from, WindowSlot slot, SenderReport report) {
    bestLatencyNs = Math.min(bestLatencyNs, Math.max(LEAST_LATENCY_NS, report.bestLatencyNs));
    boolean byDatagram = report.has(SenderReport.BY_DATAGRAM);
    long waitedNs = slot.mode == Mode.TURNS ? slot.waitedNs : 0;
    sample.addLatency(
        report.latencyNs + waitedNs, byDatagram ? hold.ns() : 0, report.inFlight, bestLatencyNs);
    if (report.has(SenderReport.TIMED_REQUEST)) {
      return;
    }
    long idleNs = Math.max(bestLatencyNs, report.bestLatencyNs);
    if (byDatagram || slot.heavy) {
      // While links are still being moved, a datagram waits behind READs that will soon be gone.
      if (usesDatagrams() && (slot.heavy || moving.isEmpty())) {
        hold.onLatency(lastReportNs, report.latencyNs, idleNs, slot.heavy);
      }
    } else if (slot.holdsTurn) {
      // A link that has never seen the NIC idle must not have the window grow past the cache.
      windowSize.onLatency(
          report.latencyNs,
          Math.min(idleNs, 2 * bestLatencyNs),
          from.waiting() > 0,
          from.isWithinShare());
    }
  }

  private void endSample(long nowNs) {
    GoodputSample ended = sample;
    sample = new GoodputSample(nowNs);
    ended.endNs = nowNs;
    ended.links = (int) Math.min(links, shares.stream().mapToLong(Window::inUse).sum());
    ended.bestLatencyNs = bestLatencyNs == Long.MAX_VALUE ? 0 : bestLatencyNs;
    heavy.onSample(ended);
    meanFromNs = ended.startNs;
    if (search != null && moving.isEmpty()) {
      search.onSample(ended, settings.policy() == Policy.AUTO && 2 * linksWithDatagrams > links);
    }
    LinkPlan next = search == null ? plan : search.plan();
    boolean staysOpen = moving.isEmpty() && plan.equals(LinkPlan.OPEN) && next.equals(plan);
    // Turns and moves are paced by goodput, so a bad trial must not slow the way back from it.
    goodput = Math.max(ended.goodput(), search == null || staysOpen ? 0 : search.openGoodput());
    adopt(next, nowNs);
  }

  private void startAfresh(long nowNs) {
    goodput = 0;
    bestLatencyNs = Long.MAX_VALUE;
    sample = new GoodputSample(nowNs);
    if (pinned == null) {
      search = new ModeSearch(workers(), opsPerMark());
      adopt(search.plan(), nowNs);
    }
  }

  private void adopt(LinkPlan next, long nowNs) {
    if (next.equals(plan)) {
      return;
    }
    if (next.mode() == Mode.TURNS && plan.mode() != Mode.TURNS && search != null) {
      windowSize.restart(search.leastWindow());
    }
    plan = next;
    hold.reset();
    moving.set(0, workers());
    sample = new GoodputSample(nowNs);
    shares.forEach(Window::onChange);
  }
}
