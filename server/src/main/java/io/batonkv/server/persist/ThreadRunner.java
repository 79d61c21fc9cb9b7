package io.batonkv.server.persist;

import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A {@link BlockingRunner} on a daemon thread, which sleeps between calls. */
public final class ThreadRunner implements BlockingRunner {
  private final String name;
  private final Consumer<Throwable> onFailure;
  private final CompletableFuture<Boolean> ended = new CompletableFuture<>();

  /** The thread's permit would not do, since any lock that the chore waits for can use it up. */
  private final AtomicBoolean woken = new AtomicBoolean();

  private volatile @Nullable Thread thread;
  private volatile boolean stopping;

  public ThreadRunner(String name, Consumer<Throwable> onFailure) {
    this.name = name;
    this.onFailure = onFailure;
  }

  @Override
  public void start(Chore chore) {
    Thread made = new Thread(() -> run(chore), name);
    made.setDaemon(true);
    thread = made;
    made.start();
  }

  @Override
  public void wake() {
    if (!woken.getAndSet(true)) {
      LockSupport.unpark(thread);
    }
  }

  @Override
  public void stop() {
    stopping = true;
    wake();
    if (thread != null) {
      ended.join();
    }
  }

  boolean isCurrent() {
    return Thread.currentThread().equals(thread);
  }

  private void run(Chore chore) {
    try {
      for (woken.set(false); !stopping; woken.set(false)) {
        long waitNs = chore.doWork();
        if (!woken.get()) {
          LockSupport.parkNanos(waitNs);
        }
      }
    } catch (IOException | RuntimeException | Error e) {
      onFailure.accept(e);
    } finally {
      ended.complete(true);
    }
  }
}
