package io.batonkv.transport.schedule;

import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.batonkv.transport.link.Loop;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;

/**
 * The receiver's side of one NIC: it measures what all workers' links report, and decides the
 * window that they share out. It has no timer, so an idle node does nothing. Thread-safe.
 */
public final class Scheduler {
  /** The window that holds everyone: each link has a standing turn. */
  public static final int OPEN = 0;

  private static final double RISING = 1.1;

  /** After this long without a report, what was learnt is of another load. */
  private static final long SILENCE_NS = SECONDS.toNanos(1);

  private final ScheduleSettings settings;
  private final GoodputMeter meter = new GoodputMeter();
  private WindowSearch search = new WindowSearch();
  private final List<Window> shares = new CopyOnWriteArrayList<>();
  private volatile int window;
  private volatile double goodput;
  private volatile boolean listening;
  private long lastReportNs;
  private int links;
  private long turns;
  private long waitedMicros;

  public Scheduler(ScheduleSettings settings) {
    this.settings = settings;
    window = settings.window();
    listening = window != OPEN;
  }

  /** Adds a worker, before any link. The executor runs tasks on that worker's loop, later. */
  public synchronized Window addWorker(Loop loop, Executor executor) {
    Window share = new Window(this, shares.size(), loop, executor);
    shares.add(share);
    return share;
  }

  /** How many links may be active at once, or {@link #OPEN}. */
  public int window() {
    return window;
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

  /** Operations in a nanosecond, by which turns are planned; zero before the first sample. */
  double goodput() {
    return goodput;
  }

  synchronized void onLinks(int change) {
    links += change;
    if (!listening
        && settings.policy() != ScheduleSettings.Policy.OFF
        && links >= WindowSearch.CONGESTED_LINKS) {
      listening = true;
      shares.forEach(Window::onChange);
    }
  }

  /**
   * Whether senders should report. A node that has only ever had a few links leaves them in peace.
   */
  boolean isListening() {
    return listening;
  }

  synchronized void onTurnBegan(long nowNs, long waitedNs) {
    turns++;
    waitedMicros += NANOSECONDS.toMicros(waitedNs);
    meter.onTurnBegan(nowNs);
  }

  synchronized void onTurnEnded(long nowNs, int ops, long lastedNs) {
    meter.onTurnEnded(nowNs, ops, lastedNs);
  }

  synchronized void onReport(long nowNs, SenderReport report, int newMarks) {
    if (nowNs - lastReportNs > SILENCE_NS) {
      startAfresh(nowNs);
    }
    lastReportNs = nowNs;
    meter.onReport(report, newMarks);
    GoodputSample sample = meter.poll(nowNs, links);
    if (sample == null) {
      return;
    }
    // Turns are sized by goodput, and goodput depends on their size. So a bad probe must not
    // shorten them, and a window is judged only once they have stopped growing.
    boolean rising = search.isProbing() && sample.goodput() > RISING * goodput;
    goodput = search.isProbing() ? Math.max(goodput, sample.goodput()) : sample.goodput();
    if (rising) {
      meter.restart(nowNs, window);
    } else if (settings.window() == ScheduleSettings.ADAPTIVE) {
      search.onSample(sample);
      adopt(search.window(), nowNs);
    }
  }

  private void startAfresh(long nowNs) {
    search = new WindowSearch();
    goodput = 0;
    meter.restart(nowNs, 0);
    adopt(settings.window(), nowNs);
  }

  private void adopt(int next, long nowNs) {
    if (next != window) {
      // Turns that were under way say nothing about the new window.
      meter.restart(nowNs, next == OPEN ? 0 : Math.max(window, next));
      window = next;
      shares.forEach(Window::onChange);
    }
  }
}
