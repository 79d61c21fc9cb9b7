package io.batonkv.server.persist;

import static java.util.concurrent.TimeUnit.SECONDS;

import java.util.function.LongConsumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Says every two seconds how far a recovery has read. Thread-safe. */
final class RecoveryProgress implements LongConsumer {
  private static final Logger LOG = LoggerFactory.getLogger(Recovery.class);
  private static final long INTERVAL_NS = SECONDS.toNanos(2);

  private final long totalBytes;
  private long readBytes;
  private long reportedAtNs = System.nanoTime();

  RecoveryProgress(long totalBytes) {
    this.totalBytes = totalBytes;
  }

  @Override
  public synchronized void accept(long bytes) {
    readBytes += bytes;
    if (System.nanoTime() - reportedAtNs >= INTERVAL_NS) {
      reportedAtNs = System.nanoTime();
      LOG.info("recovering: {}% of {} MiB", 100 * readBytes / totalBytes, totalBytes >> 20);
    }
  }
}
