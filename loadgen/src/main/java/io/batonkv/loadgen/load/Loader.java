package io.batonkv.loadgen.load;

import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Writes a driver's share of the keys, over one link so that the writes travel in batches. */
public final class Loader {
  /** How the keys come to be there. */
  public enum Mode {
    WRITE,
    /** For a store that may hold a user's data: fails at a key that has someone else's value. */
    READ_THEN_WRITE,
    /**
     * An earlier run has loaded them, so only the last is read. That also fetches a cluster's map.
     */
    CHECK
  }

  private static final int MAX_IN_FLIGHT = 64;
  private static final int MAX_BYTES_IN_FLIGHT = 4 << 20;
  private static final String FOREIGN =
      "holds a value that baton-loadgen did not write; delete it, or use another store";

  private final CompletableFuture<@Nullable Void> done = new CompletableFuture<>();
  private final LoadOperation.Listener listener = this::onFinished;
  private final OperationPool pool;
  private final Plan plan;
  private final int end;
  private Mode mode = Mode.WRITE;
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
  CompletableFuture<@Nullable Void> start(Mode mode) {
    this.mode = mode;
    if (mode == Mode.CHECK) {
      pool.take().startSparingForeign(this::onChecked, OperationKind.READ, plan.keys() - 1L);
    } else {
      refill();
    }
    return done;
  }

  private void onChecked(LoadOperation operation) {
    String key = Keys.name(operation.key);
    if (operation.error() != null) {
      done.completeExceptionally(new IOException("cannot read " + key + ": " + operation.error()));
    } else if (operation.foreign) {
      done.completeExceptionally(new IOException(key + " " + FOREIGN));
    } else if (operation.missed) {
      done.completeExceptionally(
          new IOException(key + " has not been loaded: run once without --skip-load"));
    } else {
      done.complete(null);
    }
  }

  long loaded() {
    return loaded;
  }

  private void onFinished(LoadOperation operation) {
    inFlight--;
    String error = operation.foreign ? "it " + FOREIGN : operation.error();
    if (error == null) {
      loaded++;
    } else {
      String message = "cannot load " + Keys.name(operation.key) + ": " + error;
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
      if (mode == Mode.READ_THEN_WRITE) {
        pool.take().startSparingForeign(listener, OperationKind.READ_MODIFY_WRITE, next++);
      } else {
        pool.take().start(listener, 0, OperationKind.UPDATE, next++, 0);
      }
    }
    if (inFlight == 0) {
      done.complete(null);
    }
  }
}
