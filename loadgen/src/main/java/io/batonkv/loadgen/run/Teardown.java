package io.batonkv.loadgen.run;

import java.util.ArrayDeque;
import java.util.concurrent.Callable;
import java.util.concurrent.locks.LockSupport;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Closes what a run opened, last first, whether the run ends by itself or by a signal. */
final class Teardown implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Teardown.class);

  private final ArrayDeque<AutoCloseable> opened = new ArrayDeque<>();
  private final Thread hook = new Thread(this::closeAll, "baton-teardown");
  private boolean closed;

  Teardown() {
    Runtime.getRuntime().addShutdownHook(hook);
  }

  /** Opens under the lock, so a signal waits for a half-started node and then removes it. */
  synchronized <T extends AutoCloseable> T open(Callable<T> opener) throws Exception {
    if (closed) {
      throw new InterruptedException("the run was stopped");
    }
    T resource = opener.call();
    opened.push(resource);
    return resource;
  }

  /** After a signal this never returns: what the run would report is only its own teardown. */
  @Override
  public void close() {
    closeAll();
    try {
      Runtime.getRuntime().removeShutdownHook(hook);
    } catch (IllegalStateException shuttingDown) {
      while (true) {
        LockSupport.park();
      }
    }
  }

  private synchronized void closeAll() {
    closed = true;
    while (!opened.isEmpty()) {
      try {
        opened.pop().close();
      } catch (Exception e) {
        LOG.warn("cannot clean up after the run: {}", e.toString());
      }
    }
  }
}
