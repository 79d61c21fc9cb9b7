package io.batonkv.loadgen.bench;

import io.batonkv.server.config.UserFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.concurrent.Callable;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Closes what a run opened, last first, whether the run ends by itself or by a signal. */
public final class Teardown implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Teardown.class);

  /** How to be rid of something that was opened. */
  public interface Closer<T> {
    void close(T resource) throws Exception;
  }

  private final ArrayDeque<AutoCloseable> opened = new ArrayDeque<>();
  private final Thread hook = new Thread(this::closeAll, "baton-teardown");

  /** Set before the lock is asked for, so that a run that keeps taking it gives way. */
  private volatile boolean closed;

  /** After a signal this never returns, or a tuning would record a trial as having failed. */
  public Teardown() {
    try {
      Runtime.getRuntime().addShutdownHook(hook);
    } catch (IllegalStateException shuttingDown) {
      awaitHalt();
    }
  }

  public <T extends AutoCloseable> T open(Callable<T> opener) throws Exception {
    return open(opener, AutoCloseable::close);
  }

  /** Opens under the lock, so a signal waits for a half-started node and then removes it. */
  public synchronized <T> T open(Callable<T> opener, Closer<T> closer) throws Exception {
    checkOpen();
    T resource = opener.call();
    opened.push(() -> closer.close(resource));
    return resource;
  }

  /** Makes a directory in the parent, which is removed with all that is in it. */
  public Path newDirectory(Path parent) throws Exception {
    try {
      return open(() -> Files.createTempDirectory(parent, "baton-loadgen-"), Teardown::removeTree);
    } catch (IOException e) {
      throw new IOException("cannot make a directory in " + parent + ": " + UserFiles.reason(e), e);
    }
  }

  public static void removeTree(Path tree) throws IOException {
    try (Stream<Path> files = Files.walk(tree)) {
      for (Path file : files.sorted(Comparator.reverseOrder()).toList()) {
        Files.delete(file);
      }
    }
  }

  /** Runs under the lock, so that a signal does not unmap a table that this thread is reading. */
  public synchronized void use(Runnable work) throws InterruptedException {
    checkOpen();
    work.run();
  }

  private void checkOpen() throws InterruptedException {
    if (closed) {
      throw new InterruptedException("the run was stopped");
    }
  }

  /** After a signal this never returns: what the run would report is only its own teardown. */
  @Override
  public void close() {
    closeAll();
    try {
      Runtime.getRuntime().removeShutdownHook(hook);
    } catch (IllegalStateException shuttingDown) {
      awaitHalt();
    }
  }

  private static void awaitHalt() {
    while (true) {
      LockSupport.park();
    }
  }

  private void closeAll() {
    closed = true;
    closeOpened();
  }

  private synchronized void closeOpened() {
    while (!opened.isEmpty()) {
      try {
        opened.pop().close();
      } catch (Exception e) {
        LOG.warn("cannot clean up after the run: {}", e.toString());
      }
    }
  }
}
