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
  private static final long ACTIVE_NS = MICROSECONDS.toNanos(200);

  /** And otherwise this often, which leaves the time to rings and completion queues. */
  private static final long QUIET_INTERVAL_NS = MICROSECONDS.toNanos(10);

  /** On a busy host the loop blocks as soon as it is idle, and that looks at the sockets too. */
  private static final long BUSY_HOST_INTERVAL_NS = MICROSECONDS.toNanos(100);

  private final Loop loop;
  private final Selector selector;
  private final Consumer<SelectionKey> dispatch = SocketSelector::dispatch;
  private long activeUntilNs;
  private long lookedAtNs;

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
  int poll(boolean hostBusy) throws IOException {
    if (selector.keys().isEmpty()) {
      return 0;
    }
    long nowNs = loop.nowNs();
    long intervalNs =
        hostBusy ? BUSY_HOST_INTERVAL_NS : nowNs < activeUntilNs ? 0 : QUIET_INTERVAL_NS;
    if (nowNs - lookedAtNs < intervalNs) {
      return 0;
    }
    lookedAtNs = nowNs;
    return noteWork(selector.selectNow(dispatch));
  }

  /** Blocks until one is ready, or {@link #wake}, or the time has passed. Zero is no limit. */
  void await(long waitMs) throws IOException {
    noteWork(selector.select(dispatch, waitMs));
    lookedAtNs = loop.nowNs();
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
      activeUntilNs = loop.nowNs() + ACTIVE_NS;
    }
    return ready;
  }

  private static void dispatch(SelectionKey key) {
    if (key.isValid()) {
      ((Runnable) key.attachment()).run();
    }
  }
}
