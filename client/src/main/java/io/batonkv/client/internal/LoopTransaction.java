package io.batonkv.client.internal;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Drives transactions on a session's loop, with no thread that waits, for those who run thousands
 * of clients. Each reads a list of keys together, and then writes. It may be started again once its
 * listener has been called.
 */
public final class LoopTransaction {
  /** What a transaction does once it has read. It runs again after each conflict. */
  public interface Body {
    /**
     * The accesses are those of the keys, in their order.
     *
     * @throws IllegalArgumentException to end the transaction as {@link CallFailure.Kind#INVALID}
     */
    void apply(TransactionRun run, List<TransactionRun.Access> read);

    /** What is to stand for a value that a GET has found. */
    default byte[] keep(Call get) {
      return get.copyAnswer();
    }
  }

  private static final CallFailure NO_MEMORY =
      new CallFailure(
          CallFailure.Kind.INVALID, "there is no memory for the transaction; raise the JVM's -Xmx");

  private final Session session;
  private final Consumer<@Nullable CallFailure> listener;
  private final List<Part> parts = new ArrayList<>();
  private Runnable next = () -> {};

  /** Null unless the steps under way are the reads. */
  private @Nullable Body reader;

  private int unfinished;
  private @Nullable CallFailure failure;

  /** The listener gets null if the transaction has committed. */
  public LoopTransaction(Session session, Consumer<@Nullable CallFailure> listener) {
    this.session = session;
    this.listener = listener;
  }

  /**
   * There must be no more keys than a transaction may have. With none to read or write, it ends at
   * once.
   */
  public void start(List<byte[]> keys, Body body) {
    failure = null;
    reader = null;
    attempt(new TransactionRun(session), keys, body);
  }

  private void attempt(TransactionRun run, List<byte[]> keys, Body body) {
    run(
        run.begin(),
        () -> {
          List<TransactionRun.Access> read = new ArrayList<>(keys.size());
          keys.forEach(key -> read.add(run.access(key)));
          reader = body;
          run(
              run.read(read, false),
              () -> {
                reader = null;
                try {
                  body.apply(run, read);
                } catch (IllegalArgumentException e) {
                  end(
                      run,
                      new CallFailure(CallFailure.Kind.INVALID, String.valueOf(e.getMessage())));
                  return;
                } catch (OutOfMemoryError e) {
                  end(run, NO_MEMORY);
                  return;
                }
                run(run.commit(), () -> finish(run, keys, body));
              });
        });
  }

  private void finish(TransactionRun run, List<byte[]> keys, Body body) {
    if (!run.hasConflict()) {
      end(run, null);
    } else if (run.mayRetry()) {
      attempt(run, keys, body);
    } else {
      end(run, run.tooManyConflicts());
    }
  }

  private void end(TransactionRun run, @Nullable CallFailure outcome) {
    for (TransactionRun.Step step : run.release()) {
      Call call = new Call(done -> {});
      step.setUp().accept(call);
      session.submit(call);
    }
    listener.accept(outcome);
  }

  private void run(List<TransactionRun.Step> steps, Runnable then) {
    if (steps.isEmpty()) {
      then.run();
      return;
    }
    next = then;
    unfinished = steps.size();
    for (int i = 0; i < steps.size(); i++) {
      if (i == parts.size()) {
        parts.add(new Part());
      }
      parts.get(i).start(steps.get(i));
    }
  }

  private final class Part implements Call.Listener {
    private final Call call = new Call(this);
    private TransactionRun.@Nullable Step step;

    void start(TransactionRun.Step step) {
      this.step = step;
      try {
        step.setUp().accept(call);
      } catch (OutOfMemoryError e) {
        call.fail(NO_MEMORY);
        return;
      }
      session.submit(call);
    }

    @Override
    public void onDone(Call done) {
      if (call.failure() != null) {
        failure = call.failure();
      } else {
        try {
          requireNonNull(step)
              .onAnswer()
              .accept(call, reader != null && call.found() ? reader.keep(call) : null);
        } catch (OutOfMemoryError e) {
          failure = NO_MEMORY;
        }
      }
      call.forgetValue();
      if (--unfinished > 0) {
        return;
      } else if (failure != null) {
        listener.accept(failure);
      } else {
        next.run();
      }
    }
  }
}
