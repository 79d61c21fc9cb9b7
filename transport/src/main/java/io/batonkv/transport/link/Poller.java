package io.batonkv.transport.link;

/**
 * A source of work that has no descriptor to select on: a completion queue, or a thread's inbox.
 */
public interface Poller {
  /** Handles one batch and returns its size. */
  int poll();

  /**
   * Arranges for the next piece of work to call {@link LoopThread#endSleep}. The thread polls once
   * more after this, so work that arrived earlier is not missed.
   */
  default void beforeSleep() {}

  /** The thread is ending, and is about to close its sockets. */
  default void beforeEnd() {}
}
