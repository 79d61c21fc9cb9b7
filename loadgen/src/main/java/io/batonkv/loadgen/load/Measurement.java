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

  /** Readers cannot get past a key that may be absent, so these are inserted again first. */
  private final ArrayDeque<Long> failedInserts = new ArrayDeque<>();

  private final Loop loop;
  private final LoadTarget target;
  private final Experiment experiment;
  private final Plan plan;
  private final OperationPool requests;
  private final DriverCounts tally;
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
      OperationPool requests,
      DriverCounts tally,
      SplittableRandom random) {
    this.loop = loop;
    this.target = target;
    this.experiment = experiment;
    this.requests = requests;
    this.tally = tally;
    this.random = random;
    plan = experiment.plan;
    chooser = plan.distribution().chooser(plan.keys(), random);
    inFlightByClient = new int[target.clients()];
    pacing =
        plan.isOpenLoop()
            ? new OpenLoop(loop, this, plan, share, tally, random.split())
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

  /** Ends early: nothing more is started, and the tally holds what was done until now. */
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
  public int room(int client) {
    return plan.depth() - inFlightByClient[client];
  }

  @Override
  public void startNext(int client, long dueNs) {
    inFlight++;
    inFlightByClient[client]++;
    OperationKind operation = plan.mix().next(random);
    requests.take().start(this, client, operation, keyFor(operation), dueNs);
  }

  private long keyFor(OperationKind operation) {
    if (operation != OperationKind.INSERT) {
      return chooser.next(experiment.keys.existing());
    }
    return failedInserts.isEmpty() ? experiment.keys.claim() : failedInserts.remove();
  }

  @Override
  public void onFinished(LoadOperation request) {
    long nowNs = loop.nowNs();
    int client = request.client();
    inFlight--;
    inFlightByClient[client]--;
    String error = request.error();
    if (error == null) {
      succeeded(request, nowNs);
    } else {
      failed(request, error);
    }
    if (stage == Stage.MEASURING) {
      measure(request, error == null);
    }
    if (stage != Stage.DRAINING) {
      pacing.onFinished(client, error != null, nowNs);
    } else if (inFlight == 0) {
      done.complete(tally);
    }
  }

  private void succeeded(LoadOperation request, long nowNs) {
    finished++;
    if (request.operation() == OperationKind.INSERT) {
      experiment.keys.acknowledge(request.key());
    }
    if (stage != Stage.WARMING_UP) {
      tally.latencyNs.recordValue(nowNs - request.dueNs());
    }
  }

  private void failed(LoadOperation request, String error) {
    tally.addError(error);
    if (request.operation() == OperationKind.INSERT) {
      failedInserts.add(request.key());
    }
  }

  /** A failure uses up one of the plan's operations too, so that a run on a dead node ends. */
  private void measure(LoadOperation request, boolean succeeded) {
    long left = experiment.takeOperation();
    if (succeeded && left >= 0) {
      tally.opsByClient[request.client()]++;
      tally.misses += request.missed() ? 1 : 0;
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
    long ops = Arrays.stream(tally.opsByClient).sum();
    if ((double) ops < experiment.hopelessOpsPerSecond * share * seconds) {
      tally.stoppedEarly = true;
      beginDraining();
    }
  }

  private void beginDraining() {
    long nowNs = loop.nowNs();
    stage = Stage.DRAINING;
    loop.cancel(end);
    loop.cancel(review);
    pacing.stop(nowNs);
    tally.elapsedNs = nowNs - measuredFromNs;
    addCounters(1);
    instruments.forEach(instrument -> instrument.end(nowNs));
    if (inFlight == 0) {
      done.complete(tally);
    }
  }

  /** A target counts from its start, so the tally takes the difference of two readings. */
  private void addCounters(int sign) {
    LoadTarget.Counters counters = target.counters();
    tally.gets += sign * counters.gets();
    tally.oneSidedGets += sign * counters.oneSidedGets();
    tally.reads += sign * counters.reads();
  }
}
