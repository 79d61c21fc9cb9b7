package io.batonkv.loadgen.bench;

import io.batonkv.client.internal.Session;
import io.batonkv.loadgen.load.Instrument;
import io.batonkv.loadgen.load.LoadDriver;
import io.batonkv.loadgen.model.ModelNode;
import io.batonkv.loadgen.model.Nic;
import io.batonkv.loadgen.report.Result;
import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.Timer;
import java.util.ArrayList;
import java.util.List;

/** Watches a modelled node: its misses in the measured time, and each interval from the start. */
final class ModelMeter implements Instrument {
  private record Counts(long ops, long datagramCalls, long hits, long misses) {
    static final Counts NONE = new Counts(0, 0, 0, 0);

    Counts since(Counts then) {
      return new Counts(
          ops - then.ops,
          datagramCalls - then.datagramCalls,
          hits - then.hits,
          misses - then.misses);
    }

    double missRatio() {
      return misses == 0 ? 0 : (double) misses / (double) (hits + misses);
    }
  }

  private final Loop loop;
  private final ModelNode node;
  private final LoadDriver driver;
  private final List<Session> sessions;
  private final Timer intervalEnd = new Timer(this::endInterval);
  private final List<Result.Interval> timeline = new ArrayList<>();
  private Counts atIntervalStart;
  private Counts atBegin = Counts.NONE;
  private Counts measured = Counts.NONE;

  /** The first interval starts now. */
  ModelMeter(Loop loop, ModelNode node, LoadDriver driver, List<Session> sessions) {
    this.loop = loop;
    this.node = node;
    this.driver = driver;
    this.sessions = sessions;
    atIntervalStart = read();
    loop.schedule(intervalEnd, loop.nowNs() + Result.Interval.LENGTH_NS);
  }

  @Override
  public void begin(long nowNs) {
    atBegin = read();
  }

  @Override
  public void end(long nowNs) {
    measured = read().since(atBegin);
    if (intervalEnd.deadlineNs() == nowNs) {
      endInterval();
    }
    loop.cancel(intervalEnd);
  }

  double missRatio() {
    return measured.missRatio();
  }

  List<Result.Interval> timeline() {
    return List.copyOf(timeline);
  }

  private void endInterval() {
    Counts now = read();
    Counts counts = now.since(atIntervalStart);
    atIntervalStart = now;
    timeline.add(
        new Result.Interval(
            (double) counts.ops * 1e9 / Result.Interval.LENGTH_NS,
            (double) counts.datagramCalls / (double) Math.max(1, counts.ops),
            counts.missRatio(),
            node.rails().all().get(0).scheduler().window()));
    loop.schedule(intervalEnd, loop.nowNs() + Result.Interval.LENGTH_NS);
  }

  private Counts read() {
    return new Counts(
        driver.operations(),
        sessions.stream().mapToLong(session -> session.counters().datagramCalls()).sum(),
        node.nics().stream().mapToLong(Nic::hits).sum(),
        node.nics().stream().mapToLong(Nic::misses).sum());
  }
}
