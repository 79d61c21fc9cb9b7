package io.batonkv.transport.link;

import static java.util.concurrent.TimeUnit.MICROSECONDS;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.SelectableChannel;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.util.function.Consumer;

/** One loop's selector. Asking it is a system call, so it is asked less often while it is quiet. */
final class SocketSelector {
  /** For this long after they had work, the sockets are looked at in every pass. */
  private static final long BUSY_NS = MICROSECONDS.toNanos(200);

  /** And otherwise this often, which leaves the time to rings and completion queues. */
  private static final long QUIET_INTERVAL_NS = MICROSECONDS.toNanos(10);

  private final Loop loop;
  private final Selector selector;
  private final Consumer<SelectionKey> dispatch = SocketSelector::dispatch;
  private long busyUntilNs;
  private long nextLookNs;

  SocketSelector(Loop loop) {
    this.loop = loop;
    try {
      selector = Selector.open();
    } catch (IOException e) {
      throw new UncheckedIOException("cannot open a selector: " + e.getMessage(), e);
    }
  }

  SelectionKey register(SelectableChannel channel, int operations, Runnable onReady)
      throws IOException {
    return channel.register(selector, operations, onReady);
  }

  /** Handles those that are ready, and returns how many they were. */
  int poll() throws IOException {
    if (selector.keys().isEmpty()) {
      return 0;
    }
    long nowNs = loop.nowNs();
    if (nowNs >= busyUntilNs && nowNs < nextLookNs) {
      return 0;
    }
    nextLookNs = nowNs + QUIET_INTERVAL_NS;
    return noteWork(selector.selectNow(dispatch));
  }

  /** Blocks until one is ready, or {@link #wake}, or the time has passed. Zero is no limit. */
  void await(long waitMs) throws IOException {
    noteWork(selector.select(dispatch, waitMs));
  }

  /** From any thread. */
  void wake() {
    selector.wakeup();
  }

  /** Closes every socket too. */
  void close() throws IOException {
    for (SelectionKey key : selector.keys()) {
      if (key.isValid()) {
        key.channel().close();
      }
    }
    selector.close();
  }

  private int noteWork(int ready) {
    if (ready > 0) {
      busyUntilNs = loop.nowNs() + BUSY_NS;
    }
    return ready;
  }

  private static void dispatch(SelectionKey key) {
    if (key.isValid()) {
      ((Runnable) key.attachment()).run();
    }
  }
}
