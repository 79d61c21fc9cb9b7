package io.batonkv.server.serve;

import io.batonkv.transport.link.Deferred;
import io.batonkv.transport.link.Loop;
import java.util.ArrayDeque;
import java.util.function.BooleanSupplier;

/**
 * The requests that wait for a resource of a worker, first come, first served. A new request joins
 * them even if some of the resource is free. Otherwise busy links would take all of it in every
 * pass, and those that had once been refused would starve.
 */
final class WaitQueue {
  /** A reusable place in the queue. */
  static final class Place {
    private final Runnable onServed;
    private boolean waiting;

    /** {@code onServed} takes what it can at once, and may join again if that leaves nothing. */
    Place(Runnable onServed) {
      this.onServed = onServed;
    }
  }

  private final Loop loop;
  private final BooleanSupplier anyFree;
  private final ArrayDeque<Place> places = new ArrayDeque<>();
  private final Deferred serve = new Deferred(this::serve);
  private boolean serving;

  WaitQueue(Loop loop, BooleanSupplier anyFree) {
    this.loop = loop;
    this.anyFree = anyFree;
  }

  /** Whether to take some now would be to overtake one that waits. */
  boolean holdsBack() {
    return !places.isEmpty() && !serving;
  }

  /** Does nothing if the place is in the queue already. */
  void join(Place place) {
    if (!place.waiting) {
      place.waiting = true;
      places.addLast(place);
    }
  }

  /** Serves at the end of the pass, so that replication, which polls later, comes first. */
  void poll() {
    if (!places.isEmpty() && anyFree.getAsBoolean()) {
      loop.defer(serve);
    }
  }

  private void serve() {
    serving = true;
    while (!places.isEmpty() && anyFree.getAsBoolean()) {
      Place first = places.removeFirst();
      first.waiting = false;
      first.onServed.run();
    }
    serving = false;
  }
}
