package io.batonkv.loadgen.engine;

import io.batonkv.client.internal.session.Session;
import io.batonkv.transport.loop.Loop;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * One loop's share of an experiment. Call it on that loop: {@link #load}, and when every driver has
 * loaded, {@link #measure}. The futures complete on the loop too.
 */
public final class Driver {
  private final Tally tally;
  private final Loader loader;
  private final Measurement measurement;

  /** The sessions are this share's part of the plan's clients, and stay the caller's to close. */
  public Driver(Loop loop, List<Session> sessions, Experiment experiment, Share share) {
    SplittableRandom seeds = new SplittableRandom(experiment.plan.seed());
    for (int earlier = 0; earlier < share.index(); earlier++) {
      seeds = seeds.split();
    }
    tally = new Tally(sessions.size());
    SplittableRandom random = new SplittableRandom(seeds.nextLong());
    Requests requests = new Requests(experiment, tally, random.split());
    loader = new Loader(requests, sessions.get(0), experiment.plan, share);
    measurement = new Measurement(loop, sessions, experiment, share, requests, tally, random);
  }

  public CompletableFuture<@Nullable Void> load() {
    return loader.start();
  }

  public CompletableFuture<Tally> measure() {
    return measure(List.of());
  }

  public CompletableFuture<Tally> measure(List<Instrument> instruments) {
    return measurement.start(instruments);
  }

  /** Call before closing the sessions, whose failing calls would otherwise be replaced. */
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
    return tally.faults();
  }
}
