package io.batonkv.transport.rdma;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.batonkv.transport.link.LogThrottle;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import org.slf4j.LoggerFactory;

/**
 * The address handles of one {@link DatagramPort}: one for each host, shared by the paths to it.
 * The control thread owns them.
 */
final class AddressHandles {
  static final long NONE = 0;

  private static final LogThrottle FAILURES =
      new LogThrottle(LoggerFactory.getLogger(AddressHandles.class), 1);
  private static final long REFRESH_NS = SECONDS.toNanos(1);

  /** The way to one host. */
  static final class Destination {
    private final byte[] route;
    private int paths;

    /** Only the loop uses this. */
    private long nextRefreshNs;

    private volatile boolean refreshing;
    private volatile long handle;

    private Destination(byte[] route) {
      this.route = route;
    }

    /** {@link #NONE} if none could be made. */
    long handle() {
      return handle;
    }
  }

  private final long domain;
  private final Executor control;
  private final Executor afterSends;
  private final Map<ByteBuffer, Destination> destinations = new HashMap<>();

  /** Every handle that exists, including those that are on their way between threads. */
  private final Set<Long> made = ConcurrentHashMap.newKeySet();

  /** The last of the refreshes, which run one after another. */
  private volatile CompletableFuture<?> refreshes = CompletableFuture.completedFuture(true);

  private volatile boolean closed;

  /** {@code afterSends} runs a task on the control thread, once all sends so far are complete. */
  AddressHandles(long domain, Executor control, Executor afterSends) {
    this.domain = domain;
    this.control = control;
    this.afterSends = afterSends;
  }

  /** Does not block for long, because the link has only just found the next hop. */
  Destination acquire(byte[] route) {
    Destination destination =
        destinations.computeIfAbsent(ByteBuffer.wrap(route), key -> new Destination(route));
    destination.paths++;
    if (destination.handle == NONE) {
      destination.handle = make(route);
    }
    return destination;
  }

  /** No send of that path may be outstanding. */
  void release(Destination destination) {
    if (--destination.paths == 0) {
      destinations.remove(ByteBuffer.wrap(destination.route));
      destroy(destination.handle);
    }
  }

  /**
   * Loop: makes the handle again, at most once a second. The host may be dead, and to wait for it
   * on the control thread would hold up new links.
   */
  void refresh(Destination destination, long nowNs) {
    if (nowNs >= destination.nextRefreshNs && !destination.refreshing) {
      destination.nextRefreshNs = nowNs + REFRESH_NS;
      destination.refreshing = true;
      refreshes = refreshes.thenRunAsync(() -> remake(destination), AddressHandles::onNewThread);
    }
  }

  /** Follows the end of the queue pair. */
  void close() {
    closed = true;
    refreshes.join();
    made.forEach(this::destroy);
  }

  int count() {
    return made.size();
  }

  private static void onNewThread(Runnable task) {
    Thread thread = new Thread(task, "baton-rdma-route");
    thread.setDaemon(true);
    thread.start();
  }

  private void remake(Destination destination) {
    long fresh = closed ? NONE : make(destination.route);
    destination.refreshing = false;
    if (fresh != NONE) {
      control.execute(() -> replace(destination, fresh));
    }
  }

  private void replace(Destination destination, long fresh) {
    if (destination.paths == 0) {
      destroy(fresh);
    } else {
      long stale = destination.handle;
      destination.handle = fresh;
      afterSends.execute(() -> destroy(stale));
    }
  }

  private long make(byte[] route) {
    try {
      long handle = DatagramVerbs.createHandle(domain, route);
      made.add(handle);
      return handle;
    } catch (IOException e) {
      FAILURES.warn(System.nanoTime(), "cannot find a route for datagrams: " + e.getMessage());
      return NONE;
    }
  }

  private void destroy(long handle) {
    if (made.remove(handle)) {
      DatagramVerbs.destroyHandle(handle);
    }
  }
}
