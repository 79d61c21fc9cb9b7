package io.batonkv.loadgen.load;

import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.Timer;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;

/**
 * Runs the workload on a driver's links: warms up, measures, and drains what is in flight.
 *
 * <p>Throughput counts what finishes in the measured time. Latency also counts what finishes in the
 * drain, because the operations that the end cuts off are likely to be the slowest.
 */
final class Measurement implements PacedClients, LoadOperation.Listener {
  private enum Stage {
    WARMING_UP,
    MEASURING,
    DRAINING
  }

  private final CompletableFuture<DriverCounts> done = new CompletableFuture<>();
  private final Timer warmupEnd = new Timer(this::beginMeasuring);
  private final Timer end = new Timer(this::beginDraining);
  private final Timer review = new Timer(this::stopIfHopeless);

  /**
   * Reads choose only keys below the first that may be absent, so these are inserted again first.
   */
  private final ArrayDeque<Long> failedInserts = new ArrayDeque<>();

  private final Loop loop;
  private final LoadTarget target;
  private final Experiment experiment;
  private final Plan plan;
  private final OperationPool pool;
  private final DriverCounts counts;
  private final SplittableRandom random;
  private final KeyChooser chooser;
  private final Pacing pacing;
  private final int[] inFlightByClient;
  private List<Instrument> instruments = List.of();
  private Stage stage = Stage.WARMING_UP;
  private long inFlight;
  private long finished;
  private long measuredFromNs;

  Measurement(
      Loop loop,
      LoadTarget target,
      Experiment experiment,
      DriverShare share,
      OperationPool pool,
      DriverCounts counts,
      SplittableRandom random) {
    this.loop = loop;
    this.target = target;
    this.experiment = experiment;
    this.pool = pool;
    this.counts = counts;
    this.random = random;
    plan = experiment.plan;
    chooser = plan.distribution().chooser(plan.keys(), random);
    inFlightByClient = new int[target.clients()];
    pacing =
        plan.isOpenLoop()
            ? new OpenLoop(loop, this, plan, share, counts, random.split())
            : new ClosedLoop(loop, this);
  }

  CompletableFuture<DriverCounts> start(List<Instrument> instruments) {
    this.instruments = instruments;
    if (plan.warmupNs() == 0) {
      beginMeasuring();
    } else {
      loop.schedule(warmupEnd, loop.nowNs() + plan.warmupNs());
    }
    pacing.start();
    return done;
  }

  /** Ends early: nothing more is started, and the counts hold what was done until now. */
  void stop() {
    loop.cancel(warmupEnd);
    if (stage == Stage.WARMING_UP) {
      beginMeasuring();
    }
    if (stage == Stage.MEASURING) {
      beginDraining();
    }
  }

  /** Operations that have succeeded so far, in any stage. */
  long finished() {
    return finished;
  }

  @Override
  public int count() {
    return inFlightByClient.length;
  }

  @Override
  public int freeSlots(int client) {
    return plan.depth() - inFlightByClient[client];
  }

  @Override
  public void startNext(int client, long dueNs) {
    inFlight++;
    inFlightByClient[client]++;
    assert inFlightByClient[client] <= plan.depth() && stage != Stage.DRAINING;
    OperationKind kind = plan.mix().next(random);
    pool.take().start(this, client, kind, keyFor(kind), dueNs);
  }

  private long keyFor(OperationKind kind) {
    if (kind != OperationKind.INSERT) {
      return chooser.next(experiment.keys.existing());
    }
    return failedInserts.isEmpty() ? experiment.keys.claim() : failedInserts.remove();
  }

  @Override
  public void onFinished(LoadOperation operation) {
    long nowNs = loop.nowNs();
    int client = operation.client();
    inFlight--;
    inFlightByClient[client]--;
    String error = operation.error();
    if (error == null) {
      succeeded(operation, nowNs);
    } else {
      failed(operation, error);
    }
    if (stage == Stage.MEASURING) {
      measure(operation, error == null);
    }
    if (stage != Stage.DRAINING) {
      pacing.onFinished(client, error != null, nowNs);
    } else if (inFlight == 0) {
      done.complete(counts);
    }
  }

  private void succeeded(LoadOperation operation, long nowNs) {
    finished++;
    if (operation.kind() == OperationKind.INSERT) {
      experiment.keys.acknowledge(operation.key());
    }
    if (stage != Stage.WARMING_UP) {
      counts.latencyNs.recordValue(nowNs - operation.dueNs());
    }
  }

  private void failed(LoadOperation operation, String error) {
    counts.addError(error);
    if (operation.kind() == OperationKind.INSERT) {
      failedInserts.add(operation.key());
    }
  }

  /** A failure uses up one of the plan's operations too, so that a run on a dead node ends. */
  private void measure(LoadOperation operation, boolean succeeded) {
    long left = experiment.takeOperation();
    if (succeeded && left >= 0) {
      counts.opsByClient[operation.client()]++;
      counts.misses += operation.missed() ? 1 : 0;
    }
    if (left <= 0) {
      beginDraining();
    }
  }

  private void beginMeasuring() {
    stage = Stage.MEASURING;
    measuredFromNs = loop.nowNs();
    addCounters(-1);
    instruments.forEach(instrument -> instrument.begin(measuredFromNs));
    if (plan.durationNs() != Plan.UNLIMITED) {
      loop.schedule(end, measuredFromNs + plan.durationNs());
      loop.schedule(review, measuredFromNs + plan.durationNs() / 4);
    }
  }

  private void stopIfHopeless() {
    double seconds = (double) (loop.nowNs() - measuredFromNs) / 1e9;
    double share = (double) count() / plan.clients();
    long ops = Arrays.stream(counts.opsByClient).sum();
    if ((double) ops < experiment.hopelessOpsPerSecond * share * seconds) {
      counts.stoppedEarly = true;
      beginDraining();
    }
  }

  private void beginDraining() {
    long nowNs = loop.nowNs();
    stage = Stage.DRAINING;
    loop.cancel(end);
    loop.cancel(review);
    pacing.stop(nowNs);
    counts.elapsedNs = nowNs - measuredFromNs;
    addCounters(1);
    instruments.forEach(instrument -> instrument.end(nowNs));
    if (inFlight == 0) {
      done.complete(counts);
    }
  }

  /** A target counts from its start, so a driver's counts are the difference of two readings. */
  private void addCounters(int sign) {
    LoadTarget.Counters counters = target.counters();
    counts.gets += sign * counters.gets();
    counts.oneSidedGets += sign * counters.oneSidedGets();
    counts.reads += sign * counters.reads();
    counts.readBytes += sign * counters.readBytes();
  }
}
