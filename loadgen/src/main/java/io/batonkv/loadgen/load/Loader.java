package io.batonkv.loadgen.load;

import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Writes a driver's share of the keys, over one link so that the writes travel in batches. */
final class Loader implements LoadOperation.Listener {
  private static final int MAX_IN_FLIGHT = 64;
  private static final int MAX_BYTES_IN_FLIGHT = 4 << 20;
  private static final String FOREIGN =
      "holds a value that baton-loadgen did not write; delete it, or use another store";

  private final CompletableFuture<@Nullable Void> done = new CompletableFuture<>();
  private final OperationPool pool;
  private final Plan plan;
  private final int end;
  private boolean sparesForeign;
  private int next;
  private int inFlight;
  private long loaded;

  Loader(OperationPool pool, Plan plan, DriverShare share) {
    this.pool = pool;
    this.plan = plan;
    next = share.first(plan.keys());
    end = next + share.count(plan.keys());
  }

  /** Fails at the first failed write: a run on part of the keys would measure something else. */
  CompletableFuture<@Nullable Void> start() {
    refill();
    return done;
  }

  /** As {@link #start}, but also fails at a key that holds a value of someone else's. */
  CompletableFuture<@Nullable Void> startSparingForeign() {
    sparesForeign = true;
    return start();
  }

  /** Reads the key that is loaded last. Like loading, that also fetches a cluster's map. */
  CompletableFuture<@Nullable Void> checkLastKey() {
    pool.take().startSparingForeign(this::onChecked, OperationKind.READ, plan.keys() - 1L);
    return done;
  }

  private void onChecked(LoadOperation operation) {
    String key = Keys.name(operation.key());
    if (operation.error() != null) {
      done.completeExceptionally(new IOException("cannot read " + key + ": " + operation.error()));
    } else if (operation.foreign()) {
      done.completeExceptionally(new IOException(key + " " + FOREIGN));
    } else if (operation.missed()) {
      done.completeExceptionally(
          new IOException(key + " has not been loaded: run once without --skip-load"));
    } else {
      done.complete(null);
    }
  }

  long loaded() {
    return loaded;
  }

  @Override
  public void onFinished(LoadOperation operation) {
    inFlight--;
    String error = operation.foreign() ? "it " + FOREIGN : operation.error();
    if (error == null) {
      loaded++;
    } else {
      String message = "cannot load " + Keys.name(operation.key()) + ": " + error;
      done.completeExceptionally(new IOException(message));
    }
    refill();
  }

  private void refill() {
    while (!done.isDone()
        && next < end
        && inFlight < MAX_IN_FLIGHT
        && (long) inFlight * plan.valueBytes() < MAX_BYTES_IN_FLIGHT) {
      inFlight++;
      if (sparesForeign) {
        pool.take().startSparingForeign(this, OperationKind.READ_MODIFY_WRITE, next++);
      } else {
        pool.take().start(this, 0, OperationKind.UPDATE, next++, 0);
      }
    }
    if (inFlight == 0) {
      done.complete(null);
    }
  }
}
