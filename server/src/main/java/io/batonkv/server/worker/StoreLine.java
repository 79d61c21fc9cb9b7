package io.batonkv.server.worker;

import io.batonkv.client.internal.wire.Request;
import io.batonkv.server.store.Store;
import io.batonkv.transport.loop.Deferred;
import io.batonkv.transport.loop.Loop;
import java.util.ArrayDeque;

/**
 * The links and errands that wait for a worker's store to have room, first come, first served. A
 * new write joins them even if there is room. Otherwise busy links would take all of it in every
 * pass, and those that had once been refused would starve.
 */
final class StoreLine {
  interface Waiter {
    /** It has left the line, and joins again if it fills the store. */
    void onStoreHasRoom();
  }

  private final Loop loop;
  private final Store store;
  private final ArrayDeque<Waiter> waiters = new ArrayDeque<>();
  private final Deferred serve = new Deferred(this::serve);
  private boolean serving;

  StoreLine(Loop loop, Store store) {
    this.loop = loop;
    this.store = store;
  }

  /** Whether the request would overtake one that waits. */
  boolean holdsBack(Request request) {
    return !waiters.isEmpty() && !serving && request.operation().isWrite();
  }

  void join(Waiter waiter) {
    waiters.addLast(waiter);
  }

  /** Serves at the end of the pass, so that other primaries' changes get the room first. */
  void poll() {
    if (!waiters.isEmpty() && store.hasRoom()) {
      loop.defer(serve);
    }
  }

  private void serve() {
    serving = true;
    while (!waiters.isEmpty() && store.hasRoom()) {
      waiters.removeFirst().onStoreHasRoom();
    }
    serving = false;
  }
}
