package io.batonkv.transport.link;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

/** Makes threads, and waits for them. An interrupt does not cut a wait short, and is kept. */
public final class Threads {
  private Threads() {}

  /** Returns a thread that has not started, and that will not keep the process alive. */
  public static Thread daemon(String name, Runnable task) {
    Thread thread = new Thread(task, name);
    thread.setDaemon(true);
    return thread;
  }

  public static void join(Thread thread) {
    join(thread, Long.MAX_VALUE);
  }

  /** Returns when the thread has ended, or the time has passed. */
  public static void join(Thread thread, long timeoutNs) {
    long startNs = System.nanoTime();
    boolean interrupted = false;
    for (long leftNs = timeoutNs;
        leftNs > 0 && thread.isAlive();
        leftNs = timeoutNs - (System.nanoTime() - startNs)) {
      try {
        NANOSECONDS.timedJoin(thread, leftNs);
      } catch (InterruptedException e) {
        interrupted = true;
      }
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }
}
