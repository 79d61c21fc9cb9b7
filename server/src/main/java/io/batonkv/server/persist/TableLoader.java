package io.batonkv.server.persist;

import io.batonkv.protocol.wire.Item;
import io.batonkv.server.engine.WorkerState;
import io.batonkv.server.log.KeyChange;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * Fills one worker's table at a start, beside the threads that read and verify the journals. Each
 * of those has its own {@link Feed}. The batches of all feeds are applied one after another.
 */
final class TableLoader {
  /** One is being filled, one is being applied, and the others cover for a thread that is late. */
  private static final int BATCHES = 4;

  private record Pending(EntryBatch batch, CompletableFuture<?> applied) {}

  private final WorkerState contents;
  private final Executor executor;
  private final int batchBytes;
  private final Queue<Runnable> jobs = new ConcurrentLinkedQueue<>();
  private final AtomicInteger unfinishedJobs = new AtomicInteger();

  TableLoader(WorkerState contents, Executor executor, int batchBytes) {
    this.contents = contents;
    this.executor = executor;
    this.batchBytes = batchBytes;
  }

  WorkerState contents() {
    return contents;
  }

  private CompletableFuture<?> submit(Runnable job) {
    return CompletableFuture.runAsync(job, this::enqueue);
  }

  private void enqueue(Runnable job) {
    jobs.add(job);
    if (unfinishedJobs.getAndIncrement() == 0) {
      executor.execute(this::runJobs);
    }
  }

  private void runJobs() {
    do {
      jobs.remove().run();
    } while (unfinishedJobs.decrementAndGet() > 0);
  }

  /** Throws what the table threw. */
  private static void await(CompletableFuture<?> job) {
    try {
      job.join();
    } catch (CompletionException e) {
      if (e.getCause() instanceof Error cause) {
        throw cause;
      }
      throw e.getCause() instanceof RuntimeException cause ? cause : e;
    }
  }

  /** One reader's way into the table. Its changes are applied in order. */
  final class Feed {
    private final Queue<Pending> pending = new ArrayDeque<>();
    private @Nullable EntryBatch filling;

    /** The item is needed only during the call. */
    void add(long keyHash, KeyChange.Kind kind, Item item) {
      if (filling != null && filling.add(keyHash, kind, item)) {
        return;
      }
      send();
      filling = emptyBatch();
      if (!filling.add(keyHash, kind, item)) {
        // A large entry is applied from where it lies.
        await(submit(() -> contents.apply(keyHash, kind, item)));
      }
    }

    /** Returns when the table has all that was added. */
    void flush() {
      send();
      pending.forEach(each -> await(each.applied));
    }

    /** Returns when no thread is at work for this feed, so that the table may be closed. */
    void abandon() {
      pending.forEach(each -> each.applied.handle((result, failure) -> true).join());
    }

    private void send() {
      EntryBatch batch = filling;
      if (batch != null) {
        filling = null;
        pending.add(new Pending(batch, submit(() -> batch.drainTo(contents))));
      }
    }

    private EntryBatch emptyBatch() {
      if (pending.size() < BATCHES) {
        return new EntryBatch(batchBytes);
      }
      Pending oldest = pending.remove();
      await(oldest.applied);
      return oldest.batch;
    }
  }
}
