package io.batonkv.transport.shm;

import static java.util.concurrent.TimeUnit.SECONDS;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Logs it when the region's file is removed under the node, as systemd's RemoveIPC does when the
 * node's user logs out. The memory stays, but Linux cannot give it a name again.
 */
final class RemovalWatch implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(ShmListener.class);

  private final Path region;
  private final ScheduledExecutorService timer =
      Executors.newSingleThreadScheduledExecutor(
          task -> {
            Thread thread = new Thread(task, "baton-shm-watch");
            thread.setDaemon(true);
            return thread;
          });
  private boolean removed;

  @SuppressWarnings("FutureReturnValueIgnored") // The task throws nothing.
  RemovalWatch(Path region) {
    this.region = region;
    timer.scheduleWithFixedDelay(this::isRemoved, 1, 1, SECONDS);
  }

  /** Looks afresh. */
  synchronized boolean isRemoved() {
    boolean was = removed;
    removed = !timer.isShutdown() && !Files.exists(region);
    if (removed && !was) {
      LOG.warn(
          "the shm files in {} were removed. No data is lost, and links go on. Until the node is"
              + " restarted, new clients of another user or container cannot use shm",
          region.getParent());
    }
    return removed;
  }

  /** Comes before the node removes the file itself. */
  @Override
  public synchronized void close() {
    timer.shutdownNow();
  }
}
