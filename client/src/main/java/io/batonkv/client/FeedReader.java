package io.batonkv.client;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.batonkv.client.internal.Call;
import io.batonkv.client.internal.CallFailure;
import io.batonkv.client.internal.ChangeFeed;
import io.batonkv.client.internal.FeedEntry;
import io.batonkv.protocol.wire.ChangePage;
import io.batonkv.protocol.wire.Limits;
import io.batonkv.protocol.wire.Shards;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.BitSet;
import java.util.Queue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Runs a {@link ChangeFeed} for a thread that waits. It asks for more only once all that it has
 * fetched is taken, so it holds at most a page from each worker.
 */
final class FeedReader {
  private static final long RETRY_NS = MILLISECONDS.toNanos(100);

  private final ClientDriver driver;
  private final ChangeFeed feed;
  private final BlockingQueue<PageCall> ended = new LinkedBlockingQueue<>();
  private final Queue<FeedEntry> fetched = new ArrayDeque<>();

  /** Why there will be nothing after what has been fetched. */
  private @Nullable BatonException end;

  private final class PageCall extends Submission {
    final ChangeFeed.@Nullable Group group;
    @Nullable ByteBuffer page;
    long endedAtNs;

    PageCall(ChangeFeed.@Nullable Group group) {
      this.group = group;
    }

    @Override
    void onDone(Call done) {
      try {
        page =
            ByteBuffer.allocate(done.valueLength())
                .order(LITTLE_ENDIAN)
                .put(0, done.valueBuffer(), done.valueOffset(), done.valueLength());
      } catch (OutOfMemoryError e) {
        // The I/O thread must live, and the lack of a page tells the reader's thread.
      }
      endedAtNs = System.nanoTime();
      done.forgetValue();
      ended.add(this);
    }
  }

  private FeedReader(ClientDriver driver, ChangeFeed feed) {
    this.driver = driver;
    this.feed = feed;
  }

  /** Has the nodes keep the changes under a prefix, and returns where each shard's end now. */
  static FeedEntry[] mark(ClientDriver driver, byte[] prefix, long keepMs, long holdMs) {
    long deadlineNs = System.nanoTime() + driver.timeout().toNanos();
    while (true) {
      FeedReader reader =
          new FeedReader(driver, ChangeFeed.marking(prefix, allShards(), keepMs, holdMs));
      try {
        reader.awaitAllShards();
        FeedEntry[] marks = new FeedEntry[Shards.COUNT];
        reader.fetched.forEach(mark -> marks[mark.shard()] = mark);
        return marks;
      } catch (StoreFullException e) {
        // The prefixes of watches that have just been closed count as in use for a few seconds.
        if (System.nanoTime() - deadlineNs > 0) {
          throw e;
        }
        LockSupport.parkNanos(RETRY_NS);
      }
    }
  }

  /** Returns once every shard's primary has accepted its position. */
  static FeedReader follow(ClientDriver driver, byte[] prefix, long keepMs, long[] positions) {

    FeedReader reader =
        new FeedReader(
            driver,
            ChangeFeed.following(prefix, allShards(), keepMs, Limits.MAX_WAIT_MS, positions));
    reader.awaitAllShards();
    return reader;
  }

  /** The next change. Null if none comes in time, or on an interrupt or a {@link #wake}. */
  @Nullable FeedEntry poll(long timeoutNs) {
    driver.refuseOwnThread();
    long startNs = System.nanoTime();
    while (fetched.isEmpty()) {
      if (end != null) {
        throw end;
      }
      ask();
      PageCall call = await(timeoutNs - (System.nanoTime() - startNs));
      if (call == null || call.group == null) {
        return null;
      }
      take(call, call.group);
    }
    return fetched.remove();
  }

  /** Ends the wait of a {@link #poll}. From any thread. */
  void wake() {
    ended.add(new PageCall(null));
  }

  private void awaitAllShards() {
    driver.refuseOwnThread();
    long deadlineNs = System.nanoTime() + driver.timeout().toNanos();
    boolean interrupted = false;
    try {
      while (end == null && !feed.hasHeardOfAllShards()) {
        if (System.nanoTime() - deadlineNs > 0) {
          throw new UnavailableException(
              "some shards did not begin to keep their changes within "
                  + driver.timeout().toMillis()
                  + " ms; see baton cluster status");
        }
        ask();
        interrupted |= Thread.interrupted();
        PageCall call = await(Long.MAX_VALUE);
        if (call != null && call.group != null) {
          take(call, call.group);
        }
      }
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
    if (end != null) {
      throw end;
    }
  }

  private void ask() {
    for (ChangeFeed.Group group = feed.pollIdle(); group != null; group = feed.pollIdle()) {
      PageCall call = new PageCall(group);
      feed.prepare(call.call, group);
      if (!driver.submit(call)) {
        call.call.fail(ClientDriver.CLOSED);
      }
    }
  }

  private @Nullable PageCall await(long timeoutNs) {
    try {
      PageCall ready = ended.poll();
      return ready != null ? ready : ended.poll(timeoutNs, NANOSECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return null;
    }
  }

  private void take(PageCall call, ChangeFeed.Group group) {
    CallFailure failure = call.call.failure();
    if (failure != null || call.page == null) {
      // One that failed long before anyone polled says nothing of the present.
      boolean recent = System.nanoTime() - call.endedAtNs < driver.timeout().toNanos();
      if (feed.onFailure(group) && recent) {
        throw failure != null
            ? BatonException.of(failure)
            : new UnavailableException("the heap has no room for a page of changes");
      }
      return;
    }
    try {
      feed.onPage(group, call.page, call.call.number(), this::onEntry);
    } catch (ProtocolException e) {
      end = new ChangesLostException("the node sent " + e.getMessage());
    } catch (OutOfMemoryError e) {
      // The feed has stopped in the middle of a page, and would never ask for those shards again.
      end =
          new ChangesLostException(
              "the heap has no room for a change; a new watch can go on from this one's cursor");
    }
  }

  private void onEntry(FeedEntry entry) {
    ChangePage.Kind kind = entry.kind();
    switch (kind) {
      case BEHIND ->
          end =
              new ChangesLostException(
                  "the watch fell behind: the node has dropped changes of shard "
                      + entry.shard()
                      + " that it had not read, to make room for newer ones");
      case UNKNOWN ->
          end =
              new ChangesLostException(
                  "the store does not know the watch's position in shard "
                      + entry.shard()
                      + ": its cursor is from another store, or went unused for too long, or the"
                      + " store has lost data since");
      case TOO_MANY_PREFIXES ->
          end =
              new StoreFullException(
                  "a node's limit of "
                      + entry.position()
                      + " watched prefixes is reached; watch fewer and shorter ones");
      default -> fetched.add(entry);
    }
  }

  private static BitSet allShards() {
    BitSet all = new BitSet(Shards.COUNT);
    all.set(0, Shards.COUNT);
    return all;
  }
}
