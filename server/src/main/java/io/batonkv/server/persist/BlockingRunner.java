package io.batonkv.server.persist;

import java.io.IOException;

/** A thread for work that blocks on the disk. */
public interface BlockingRunner {
  /** That work. It must not run again after it has thrown. */
  interface Chore {
    /** Returns how long it may be until the next call, in nanoseconds. */
    long doWork() throws IOException;
  }

  void start(Chore chore);

  /** Has the chore called again soon, even if a call is under way. From any thread. */
  void wake();

  /** The chore has done what the worker waits for. The runner may see to that in another way. */
  default void onResults(Runnable wakeWorker) {
    wakeWorker.run();
  }

  /** Returns when the last call has. */
  void stop();
}
