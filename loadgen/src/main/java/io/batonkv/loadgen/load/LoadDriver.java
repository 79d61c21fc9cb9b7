package io.batonkv.loadgen.load;

import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.Timer;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongUnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * One loop's share of an experiment. Call it on that loop: {@link #load}, and when every driver has
 * loaded, {@link #measure}, which warms up, measures, and drains what is in flight. The futures
 * complete on the loop too.
 *
 * <p>Throughput counts what finishes in the measured time. Latency also counts what finishes in the
 * drain, because the operations that the end cuts off are likely to be the slowest.
 */
public final class LoadDriver implements PacedClients {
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

  private final LoadOperation.Listener listener = this::onFinished;
  private final Loader loader;
  private final Loop loop;
  private final LoadTarget target;
  private final Experiment experiment;
  private final Plan plan;
  private final DriverShare share;
  private final OperationPool pool;
  private final DriverCounts counts;
  private final SplittableRandom random;
  private final LongUnaryOperator chooser;
  private final Pacing pacing;
  private final int[] inFlightByClient;
  private List<Instrument> instruments = List.of();
  private Stage stage = Stage.WARMING_UP;
  private long inFlight;
  private long finished;
  private long measuredFromNs;

  /** The target has this share's part of the plan's clients. */
  public LoadDriver(Loop loop, LoadTarget target, Experiment experiment, DriverShare share) {
    this.loop = loop;
    this.target = target;
    this.share = share;
    this.experiment = experiment;
    plan = experiment.plan;
    counts = new DriverCounts(target.clients());
    random = share.random(plan.seed());
    pool = new OperationPool(target, experiment, counts, random.split());
    loader = new Loader(pool, plan, share);
    chooser = plan.distribution().chooser(plan.keys(), random);
    inFlightByClient = new int[target.clients()];
    if (plan.isOpenLoop()) {
      pacing = new OpenLoop(loop, this, plan, share, counts, random.split());
    } else if (plan.thinkNs() > 0) {
      pacing = new ThinkingLoop(loop, this, plan.depth(), plan.thinkNs());
    } else {
      pacing = new ClosedLoop(loop, this);
    }
  }

  public CompletableFuture<@Nullable Void> load(Loader.Mode mode) {
    return plan.mix().hasRanges()
        ? awaitIndexes().thenCompose(built -> loader.start(mode))
        : loader.start(mode);
  }

  /** The nodes build their indexes for the first range, which must not be one that is timed. */
  private CompletableFuture<Boolean> awaitIndexes() {
    CompletableFuture<Boolean> built = new CompletableFuture<>();
    TargetCall[] first = new TargetCall[1];
    first[0] =
        target.newCall(
            () -> {
              if (first[0].error == null) {
                built.complete(true);
              } else {
                built.completeExceptionally(
                    new IOException("cannot read a range: " + first[0].error));
              }
            });
    first[0].range(0, new LoadRange(experiment, 0, 1));
    return built;
  }

  /** The total of this share's accounts. No driver may be measuring. */
  public CompletableFuture<Long> audit() {
    return BalanceAudit.start(target, plan, share);
  }

  public CompletableFuture<DriverCounts> measure(List<Instrument> instruments) {
    this.instruments = instruments;
    if (plan.warmupNs() == 0) {
      beginMeasuring();
    } else {
      loop.schedule(warmupEnd, loop.nowNs() + plan.warmupNs());
    }
    pacing.start();
    return done;
  }

  /**
   * Ends early, with the counts of what was done until now. Call it before closing the links, whose
   * failing calls would otherwise be replaced.
   */
  public void stop() {
    loop.cancel(warmupEnd);
    if (stage == Stage.WARMING_UP) {
      beginMeasuring();
    }
    if (stage == Stage.MEASURING) {
      beginDraining();
    }
  }

  public long keysLoaded() {
    return loader.loaded();
  }

  /** Operations that have succeeded since loading, warm-up included. */
  public long operations() {
    return finished;
  }

  /** Errors and verify failures so far. */
  public long faults() {
    return counts.faults();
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
    LoadOperation operation = pool.take();
    if (kind == OperationKind.TRANSFER) {
      operation.transfer(plan.valueBytes()).choose(chooser, plan.keys(), random);
      operation.start(listener, client, kind, 0, dueNs);
    } else if (kind == OperationKind.RANGE) {
      LoadRange range = new LoadRange(experiment, keyFor(kind), plan.mix().nextRangeLength(random));
      operation.startRange(listener, client, range, dueNs);
    } else {
      operation.start(listener, client, kind, keyFor(kind), dueNs);
    }
  }

  private long keyFor(OperationKind kind) {
    if (kind != OperationKind.INSERT) {
      return chooser.applyAsLong(experiment.keys.existing());
    }
    return failedInserts.isEmpty() ? experiment.keys.claim() : failedInserts.remove();
  }

  private void onFinished(LoadOperation operation) {
    long nowNs = loop.nowNs();
    int client = operation.client;
    inFlight--;
    inFlightByClient[client]--;
    String error = operation.error();
    if (error == null) {
      succeeded(operation, nowNs);
    } else {
      failed(operation, error);
    }
    if (stage == Stage.MEASURING) {
      count(operation, error == null);
    }
    if (stage != Stage.DRAINING) {
      pacing.onFinished(client, error != null, nowNs);
    } else if (inFlight == 0) {
      done.complete(counts);
    }
  }

  private void succeeded(LoadOperation operation, long nowNs) {
    finished++;
    if (operation.kind == OperationKind.INSERT) {
      experiment.keys.acknowledge(operation.key);
    }
    if (stage != Stage.WARMING_UP) {
      counts.latencyNs.recordValue(nowNs - operation.dueNs);
    }
  }

  private void failed(LoadOperation operation, String error) {
    counts.addError(error);
    if (operation.kind == OperationKind.INSERT) {
      failedInserts.add(operation.key);
    }
  }

  /** A failure uses up one of the plan's operations too, so that a run on a dead node ends. */
  private void count(LoadOperation operation, boolean succeeded) {
    long left = experiment.takeOperation();
    if (succeeded && left >= 0) {
      counts.opsByClient[operation.client]++;
      counts.misses += operation.missed ? 1 : 0;
    }
    if (left <= 0) {
      beginDraining();
    }
  }

  private void beginMeasuring() {
    stage = Stage.MEASURING;
    measuredFromNs = loop.nowNs();
    // A target counts from its start, so a driver's counts are the difference of two readings.
    target.addGets(counts, -1);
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
    target.addGets(counts, 1);
    instruments.forEach(instrument -> instrument.end(nowNs));
    if (inFlight == 0) {
      done.complete(counts);
    }
  }
}
