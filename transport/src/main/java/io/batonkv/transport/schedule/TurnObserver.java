package io.batonkv.transport.schedule;

/** Hears what a sender's links do, on their loop. */
public interface TurnObserver {
  TurnObserver NONE = new TurnObserver() {};

  /** The interval in which distinct links are counted. */
  long INTERVAL_NS = 1_000_000;

  /** A link posted for the first time in the interval that holds {@code nowNs}. */
  default void onTouched(long nowNs) {}

  /** A turn has ended. It was granted {@code waitedNs} after the link first had to hold a post. */
  default void onTurn(long waitedNs, long startNs, long endNs, int ops) {}

  /** The node said what its window is: zero while every link has a standing turn. */
  default void onWindow(long nowNs, int window) {}
}
