package io.batonkv.server.simulation.cluster;

import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.PriorityQueue;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import java.util.function.Supplier;

/** True time, which no node can read, and what is to happen in it. */
final class EventQueue {
  private static final boolean TRACE = Boolean.getBoolean("baton.trace");

  /** Many times what the busiest sound run needs. */
  private static final long MAX_EVENTS = 1_000_000;

  private record Event(long atNs, long number, Runnable action) implements Comparable<Event> {
    @Override
    public int compareTo(Event other) {
      return atNs != other.atNs
          ? Long.compare(atNs, other.atNs)
          : Long.compare(number, other.number);
    }
  }

  private final PriorityQueue<Event> events = new PriorityQueue<>();
  private long nowNs;
  private long count;
  private Throwable swallowed;

  long nowNs() {
    return nowNs;
  }

  void at(long atNs, Runnable action) {
    events.add(new Event(Math.max(nowNs, atNs), count++, action));
  }

  void after(long ns, Runnable action) {
    at(nowNs + ns, action);
  }

  void runFor(long ns) {
    long endNs = nowNs + ns;
    while (!events.isEmpty() && events.peek().atNs <= endNs) {
      assertTrue(count < MAX_EVENTS, "the cluster is in a frenzy");
      Event next = events.remove();
      nowNs = next.atNs;
      next.action.run();
      if (swallowed != null) {
        throw new AssertionError("a future's callback threw " + swallowed, swallowed);
      }
    }
    nowNs = endNs;
  }

  /** A future that fails the run if a callback throws, which an ordinary one would hide. */
  <T> CompletableFuture<T> future() {
    return new CompletableFuture<>() {
      @Override
      public CompletableFuture<T> whenComplete(BiConsumer<? super T, ? super Throwable> action) {
        return super.whenComplete(
            (value, failure) -> {
              try {
                action.accept(value, failure);
              } catch (RuntimeException | AssertionError e) {
                swallowed = e;
              }
            });
      }
    };
  }

  void trace(Supplier<String> what) {
    if (TRACE) {
      System.out.printf("%9.3f ms  %s%n", nowNs / 1e6, what.get());
    }
  }
}
