package io.batonkv.client;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.MINUTES;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.batonkv.client.internal.FeedEntry;
import io.batonkv.protocol.wire.Limits;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.protocol.wire.WatchPosition;
import java.io.IOException;
import java.util.Arrays;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Every change to a store, from now up to a <i>cut</i>: one moment of all its shards, at which no
 * transaction is half applied. It serves {@code baton backup}, and may change in any release.
 *
 * <p>It finds a cut by asking all shards twice where their changes end. If the answers agree, all
 * stood so at a moment between the two rounds. If also no shard had keys locked in the second, none
 * had at that moment. That holds whatever fails or moves meanwhile. So that a busy store does stand
 * still, its workers are asked to hold new writes back, but only progress rests on that.
 */
public final class BackupFeed {
  private static final byte[] ALL_KEYS = {};

  /**
   * A hold lapses after this long, or after three rounds' time, unless the next round renews it.
   */
  private static final long MIN_HOLD_MS = 200;

  /** The shortest hold takes the place of the last, and so ends it. */
  private static final long RELEASE_MS = 1;

  /** How long the first try may hold writes back. A store whose commits are slow needs longer. */
  private static final long FIRST_TRY_NS = MILLISECONDS.toNanos(250);

  /** Takes the changes, each key's in order. */
  public interface Sink {
    void onPut(byte[] key, byte[] value, long version, long expiresAtMs) throws IOException;

    void onDelete(byte[] key, long version) throws IOException;

    /** The entry keeps its value and version. An expiry of zero means never. */
    void onTouch(byte[] key, long version, long expiresAtMs) throws IOException;
  }

  private final ClientDriver driver;
  private final long timeoutNs;
  private final long keepMs;
  private final FeedReader reader;

  /** Each shard's, after the last change that was handed on. */
  private final long[] positions;

  private volatile boolean cutWanted;

  /** Returns once the nodes keep every change for it. */
  public BackupFeed(BatonClient client) {
    driver = client.driver();
    timeoutNs = driver.timeout().toNanos();
    keepMs = Math.max(MINUTES.toMillis(1), 4 * driver.timeout().toMillis());
    positions = positionsOf(mark(0));
    reader = FeedReader.follow(driver, ALL_KEYS, keepMs, positions);
  }

  /** Hands on changes until it has made a cut, which it does after {@link #cutSoon}. */
  public void run(Sink sink) throws IOException {
    while (!cutWanted) {
      hand(reader.poll(timeoutNs), sink);
    }
    long startNs = System.nanoTime();
    long[] cut = tryCut(FIRST_TRY_NS);
    for (long tryNs = FIRST_TRY_NS; cut == null; cut = tryCut(tryNs)) {
      if (System.nanoTime() - startNs > 2 * timeoutNs) {
        throw new UnavailableException(
            "the store did not come to rest within "
                + 2 * driver.timeout().toMillis()
                + " ms: some shards kept changing, or had keys locked by a transaction");
      }
      // Writers get as long as they were held.
      for (long endNs = System.nanoTime() + tryNs; System.nanoTime() - endNs < 0; ) {
        hand(reader.poll(endNs - System.nanoTime()), sink);
      }
      tryNs = Math.min(2 * tryNs, Math.max(FIRST_TRY_NS, timeoutNs / 4));
    }
    handUpTo(cut, sink);
  }

  /** From any thread. */
  public void cutSoon() {
    cutWanted = true;
    reader.wake();
  }

  /** Returns null if the store has not stood still within this time. */
  private long @Nullable [] tryCut(long forNs) {
    // A quiet store needs no hold.
    long[] last = positionsOf(mark(0));
    long startNs = System.nanoTime();
    FeedEntry[] marks = mark(0);
    if (isCut(last, marks)) {
      return last;
    }
    long roundNs = System.nanoTime() - startNs;
    long holdMs = holdMsFor(roundNs);
    long endNs = System.nanoTime() + forNs + 2 * roundNs;
    marks = mark(holdMs);
    do {
      last = positionsOf(marks);
      marks = mark(holdMs);
    } while (!isCut(last, marks) && System.nanoTime() - endNs < 0);
    mark(RELEASE_MS);
    return isCut(last, marks) ? last : null;
  }

  static long holdMsFor(long roundNs) {
    return Math.min(Limits.MAX_HOLD_MS, Math.max(MIN_HOLD_MS, 3 * NANOSECONDS.toMillis(roundNs)));
  }

  private static boolean isCut(long[] before, FeedEntry[] marks) {
    return Arrays.equals(before, positionsOf(marks))
        && Stream.of(marks).noneMatch(mark -> mark.kind().isLocked());
  }

  private void handUpTo(long[] cut, Sink sink) throws IOException {
    long left = IntStream.range(0, Shards.COUNT).filter(shard -> isShort(shard, cut)).count();
    while (left > 0) {
      FeedEntry entry = reader.poll(timeoutNs);
      if (entry != null && isShort(entry.shard(), cut)) {
        hand(entry, sink);
        left -= isShort(entry.shard(), cut) ? 0 : 1;
      }
    }
    if (!Arrays.equals(positions, cut)) {
      throw new ChangesLostException("some shards did not keep all their changes meanwhile");
    }
  }

  private boolean isShort(int shard, long[] cut) {
    return WatchPosition.haveOneOrigin(positions[shard], cut[shard])
        && WatchPosition.distance(positions[shard], cut[shard]) > 0;
  }

  private void hand(@Nullable FeedEntry change, Sink sink) throws IOException {
    if (change == null) {
      return;
    }
    positions[change.shard()] = change.position();
    switch (change.kind()) {
      case PUT -> sink.onPut(change.key(), change.value(), change.version(), change.expiresAtMs());
      case DELETE -> sink.onDelete(change.key(), change.version());
      default -> sink.onTouch(change.key(), change.version(), change.expiresAtMs());
    }
  }

  private FeedEntry[] mark(long holdMs) {
    return FeedReader.mark(driver, ALL_KEYS, keepMs, holdMs);
  }

  private static long[] positionsOf(FeedEntry[] marks) {
    return Stream.of(marks).mapToLong(FeedEntry::position).toArray();
  }
}
