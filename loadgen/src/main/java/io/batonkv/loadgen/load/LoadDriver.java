package io.batonkv.loadgen.load;

import io.batonkv.transport.link.Loop;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * One loop's share of an experiment. Call it on that loop: {@link #load}, and when every driver has
 * loaded, {@link #measure}. The futures complete on the loop too.
 */
public final class LoadDriver {
  private final DriverCounts counts;
  private final Loader loader;
  private final Measurement measurement;

  /** The target has this share's part of the plan's clients. */
  public LoadDriver(Loop loop, LoadTarget target, Experiment experiment, DriverShare share) {
    counts = new DriverCounts(target.clients());
    SplittableRandom random = share.random(experiment.plan.seed());
    OperationPool pool = new OperationPool(target, experiment, counts, random.split());
    loader = new Loader(pool, experiment.plan, share);
    measurement = new Measurement(loop, target, experiment, share, pool, counts, random);
  }

  public CompletableFuture<@Nullable Void> load() {
    return loader.start();
  }

  /** In place of {@link #load}, on a store that may hold a user's data: reads before it writes. */
  public CompletableFuture<@Nullable Void> loadSparingForeign() {
    return loader.startSparingForeign();
  }

  /** In place of {@link #load}, when an earlier run has loaded the keys. */
  public CompletableFuture<@Nullable Void> checkLoaded() {
    return loader.checkLastKey();
  }

  public CompletableFuture<DriverCounts> measure(List<Instrument> instruments) {
    return measurement.start(instruments);
  }

  /** Call before closing the links, whose failing calls would otherwise be replaced. */
  public void stop() {
    measurement.stop();
  }

  public long keysLoaded() {
    return loader.loaded();
  }

  /** Operations that have succeeded since loading, warm-up included. */
  public long operations() {
    return measurement.finished();
  }

  /** Errors and verify failures so far. */
  public long faults() {
    return counts.faults();
  }
}
