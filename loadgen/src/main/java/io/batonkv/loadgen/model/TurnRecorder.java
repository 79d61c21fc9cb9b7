package io.batonkv.loadgen.model;

import io.batonkv.loadgen.load.DriverShare;
import io.batonkv.loadgen.load.Instrument;
import io.batonkv.loadgen.report.Latency;
import io.batonkv.loadgen.report.Turns;
import io.batonkv.transport.schedule.Scheduler;
import io.batonkv.transport.schedule.TurnObserver;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.HdrHistogram.Histogram;

/** Gathers what one loop's links report of their turns. */
public final class TurnRecorder implements Instrument {
  /** Several windows' worth, and about as many as a chart can show apart. */
  private static final int TIMELINE_TURNS = 2000;

  private static final int SIGNIFICANT_DIGITS = 3;

  private final Histogram waitsNs = new Histogram(SIGNIFICANT_DIGITS);
  private final Map<Integer, Long> heldNsByWindow = new TreeMap<>();
  private final List<Turns.Turn> timeline = new ArrayList<>();
  private final int timelineTurns;
  private int nextLink;
  private boolean measuring;
  private long beganNs;
  private long elapsedNs;
  private long touches;
  private int window = Scheduler.OPEN;
  private long windowSinceNs;

  /** For one share of a run's clients. */
  public TurnRecorder(DriverShare share, int clients) {
    nextLink = share.first(clients);
    timelineTurns = share.count(TIMELINE_TURNS);
  }

  /** The observer of the share's next link. */
  public TurnObserver nextLink() {
    return new LinkObserver(nextLink++);
  }

  @Override
  public void begin(long nowNs) {
    measuring = true;
    beganNs = nowNs;
    windowSinceNs = nowNs;
  }

  @Override
  public void end(long nowNs) {
    changeWindow(nowNs, window);
    measuring = false;
    elapsedNs = nowNs - beganNs;
  }

  public static Turns sum(List<TurnRecorder> recorders) {
    Histogram waitsNs = new Histogram(SIGNIFICANT_DIGITS);
    Map<Integer, Long> heldNsByWindow = new TreeMap<>();
    List<Turns.Turn> timeline = new ArrayList<>();
    double linksPerInterval = 0;
    for (TurnRecorder recorder : recorders) {
      waitsNs.add(recorder.waitsNs);
      recorder.heldNsByWindow.forEach((size, ns) -> heldNsByWindow.merge(size, ns, Long::sum));
      timeline.addAll(recorder.timeline);
      double intervals = (double) recorder.elapsedNs / TurnObserver.INTERVAL_NS;
      linksPerInterval += (double) recorder.touches / Math.max(1, intervals);
    }
    timeline.sort(Comparator.comparingLong(Turns.Turn::startNs));
    return new Turns(
        Collections.max(heldNsByWindow.entrySet(), Map.Entry.comparingByValue()).getKey(),
        waitsNs.getTotalCount(),
        Latency.of(waitsNs),
        linksPerInterval,
        List.copyOf(timeline));
  }

  private void changeWindow(long nowNs, int next) {
    if (measuring) {
      heldNsByWindow.merge(window, nowNs - windowSinceNs, Long::sum);
    }
    window = next;
    windowSinceNs = nowNs;
  }

  private final class LinkObserver implements TurnObserver {
    private final int link;

    LinkObserver(int link) {
      this.link = link;
    }

    @Override
    public void onTouched(long nowNs) {
      touches += measuring ? 1 : 0;
    }

    @Override
    public void onTurn(long waitedNs, long startNs, long endNs, int ops) {
      if (measuring) {
        waitsNs.recordValue(waitedNs);
        if (timeline.size() < timelineTurns) {
          timeline.add(new Turns.Turn(link, Math.max(0, startNs - beganNs), endNs - beganNs));
        }
      }
    }

    @Override
    public void onWindow(long nowNs, int size) {
      if (size != window) {
        changeWindow(nowNs, size);
      }
    }
  }
}
