package io.batonkv.client;

import static java.util.Objects.requireNonNull;

import io.batonkv.client.internal.Call;
import io.batonkv.client.internal.TransactionRun;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Runs transactions on their callers' threads. */
final class Transactor {
  private final ClientDriver driver;
  private final BlockingCalls calls;

  Transactor(ClientDriver driver, BlockingCalls calls) {
    this.driver = driver;
    this.calls = calls;
  }

  <T extends @Nullable Object> T transact(Function<? super Transaction, ? extends T> function) {
    requireNonNull(function, "function");
    driver.refuseOwnThread();
    TransactionRun run = new TransactionRun(driver.session());
    try {
      do {
        run(run.begin());
        Transaction transaction = new Transaction(this, run);
        T result;
        try {
          result = function.apply(transaction);
        } catch (Throwable thrown) {
          // It may have failed only because it read a state that never was.
          if (thrown instanceof UnavailableException || isValid(run, thrown)) {
            throw thrown;
          }
          continue;
        } finally {
          transaction.end();
        }
        run(run.commit());
        if (!run.hasConflict()) {
          return result;
        }
      } while (run.mayRetry());
      throw BatonException.of(run.tooManyConflicts());
    } finally {
      release(run);
    }
  }

  /** Runs the steps together, and throws if any fails. */
  void run(List<TransactionRun.Step> steps) {
    if (steps.isEmpty()) {
      return;
    }
    List<TransactionRun.Step> rest = new ArrayList<>();
    try (BlockingCall blocking = calls.take()) {
      for (TransactionRun.Step step : steps) {
        step.setUp().accept(blocking.call);
        // Only a batch can put a commit behind all the calls that its thread has not waited for.
        if (steps.size() == 1 && (blocking.call.isGet() || driver.inFlight.isEmpty())) {
          step.onAnswer().accept(blocking.call, blocking.runForValue());
        } else if (blocking.tryMapped()) {
          step.onAnswer().accept(blocking.call, blocking.value());
        } else {
          rest.add(step);
        }
      }
    }
    if (!rest.isEmpty()) {
      Batch<byte @Nullable []> batch = new Batch<>(driver, Calls::value);
      List<Call> parts = addTo(batch, rest);
      List<byte @Nullable []> values = batch.run();
      for (int i = 0; i < rest.size(); i++) {
        rest.get(i).onAnswer().accept(parts.get(i), values.get(i));
      }
    }
  }

  private boolean isValid(TransactionRun run, Throwable thrown) {
    try {
      run(run.validate());
    } catch (BatonException e) {
      e.addSuppressed(thrown);
      throw e;
    }
    return !run.hasConflict();
  }

  /** Nobody waits for this, and its failure does not matter. */
  private void release(TransactionRun run) {
    List<TransactionRun.Step> steps = run.release();
    if (!steps.isEmpty()) {
      Batch<Boolean> batch = new Batch<>(driver, Call::found);
      addTo(batch, steps);
      batch.submitAll();
    }
  }

  private static List<Call> addTo(Batch<?> batch, List<TransactionRun.Step> steps) {
    List<Call> parts = new ArrayList<>(steps.size());
    for (TransactionRun.Step step : steps) {
      Call call = batch.add();
      step.setUp().accept(call);
      parts.add(call);
    }
    return parts;
  }
}
