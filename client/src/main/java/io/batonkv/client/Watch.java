package io.batonkv.client;

import static java.util.concurrent.TimeUnit.HOURS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.batonkv.client.internal.FeedEntry;
import io.batonkv.protocol.wire.ChangePage;
import io.batonkv.protocol.wire.Shards;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * The committed changes to the keys under a prefix: each once, and those of one key in order,
 * across restarts, failovers and moves of shards.
 *
 * <pre>{@code
 * try (Watch watch = client.watch(prefix)) {
 *   Change change = watch.poll(Duration.ofSeconds(1));
 * }
 * }</pre>
 *
 * <p>One thread at a time may poll it. Any thread may close it, or ask for its cursor.
 */
public final class Watch implements AutoCloseable {
  /** How long the nodes keep a prefix's changes after it was last asked for. */
  private static final long KEEP_MS = HOURS.toMillis(24);

  private final byte[] prefix;
  private final FeedReader reader;

  /** Each shard's, after the last change that was returned. The array's lock guards them. */
  private final long[] positions;

  private volatile boolean closed;

  private Watch(ClientDriver driver, byte[] prefix, long[] positions) {
    this.prefix = prefix;
    this.positions = positions;
    reader = FeedReader.follow(driver, prefix, KEEP_MS, positions);
  }

  static Watch open(ClientDriver driver, byte[] prefix) {
    long[] positions = new long[Shards.COUNT];
    for (FeedEntry mark : FeedReader.mark(driver, prefix, KEEP_MS, 0)) {
      if (mark.kind().isFrozen()) {
        throw new UnavailableException(
            "shard "
                + mark.shard()
                + " cannot log the start of a watch, for want of copies in sync or of room on its"
                + " disk; see baton cluster status");
      }
      positions[mark.shard()] = mark.position();
    }
    return new Watch(driver, prefix, positions);
  }

  static Watch resume(ClientDriver driver, byte[] prefix, byte[] cursor) {
    return new Watch(driver, prefix, WatchCursor.decode(prefix, cursor));
  }

  /**
   * Returns the next change, or null if none comes within the time-out. An interrupt or a {@link
   * #close} ends the wait early, and the thread stays interrupted.
   *
   * @throws ChangesLostException if the store no longer has the changes that come next
   * @throws UnavailableException if some keys have gone unserved for the client's time-out. The
   *     watch is unharmed, and goes on at the next poll.
   */
  public @Nullable Change poll(Duration timeout) {
    if (closed) {
      throw new InvalidRequestException("the watch is closed");
    }
    long timeoutNs = Math.max(0, NANOSECONDS.convert(timeout));
    long startNs = System.nanoTime();
    for (FeedEntry entry = reader.poll(timeoutNs);
        entry != null;
        entry = reader.poll(timeoutNs - (System.nanoTime() - startNs))) {
      synchronized (positions) {
        positions[entry.shard()] = entry.position();
      }
      if (entry.kind() != ChangePage.Kind.TOUCH) {
        byte[] value = entry.kind() == ChangePage.Kind.PUT ? entry.value() : null;
        return new Change(entry.key(), value, entry.version(), entry.expiresAtMs());
      }
    }
    return null;
  }

  /**
   * The place after the last change that {@link #poll} has returned, in about 2 KiB. Any process
   * can go on from it, with {@link BatonClient#watch(byte[], byte[])}.
   */
  public byte[] cursor() {
    synchronized (positions) {
      return WatchCursor.encode(prefix, positions);
    }
  }

  /** Its cursor stays valid. */
  @Override
  public void close() {
    closed = true;
    reader.wake();
  }
}
