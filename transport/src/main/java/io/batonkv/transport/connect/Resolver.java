package io.batonkv.transport.connect;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.batonkv.transport.link.Threads;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;

/** The threads on which one dialer looks up names, since that blocks. */
final class Resolver implements Executor, AutoCloseable {
  /** Nothing can end a look-up that hangs. Its thread ends when the system gives up. */
  private static final long CLOSE_WAIT_NS = MILLISECONDS.toNanos(200);

  private final Queue<Thread> threads = new ConcurrentLinkedQueue<>();
  private final ThreadPoolExecutor pool =
      new ThreadPoolExecutor(
          0,
          Integer.MAX_VALUE,
          1,
          SECONDS,
          new SynchronousQueue<>(),
          this::newThread,
          new ThreadPoolExecutor.DiscardPolicy());

  /** After the close a look-up is dropped, and its dial ends at its deadline. */
  @Override
  public void execute(Runnable lookUp) {
    pool.execute(lookUp);
  }

  @Override
  public void close() {
    pool.shutdown();
    long deadlineNs = System.nanoTime() + CLOSE_WAIT_NS;
    threads.forEach(thread -> Threads.join(thread, deadlineNs - System.nanoTime()));
  }

  private Thread newThread(Runnable work) {
    threads.removeIf(each -> each.getState() == Thread.State.TERMINATED);
    Thread thread = new Thread(work, "baton-resolver");
    thread.setDaemon(true);
    threads.add(thread);
    return thread;
  }
}
