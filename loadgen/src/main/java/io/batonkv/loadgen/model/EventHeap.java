package io.batonkv.loadgen.model;

import io.batonkv.transport.link.Loop;
import java.util.Arrays;

/**
 * What is due, and when: a binary min-heap. Unlike a loop's timers its events cannot be cancelled,
 * so ordering them touches only its own two arrays.
 */
final class EventHeap {
  interface Event {
    void occur();
  }

  private long[] timesNs = new long[16];
  private Event[] events = new Event[16];
  private int size;

  void add(Event event, long atNs) {
    if (size == events.length) {
      timesNs = Arrays.copyOf(timesNs, 2 * size);
      events = Arrays.copyOf(events, 2 * size);
    }
    int hole = size++;
    while (hole > 0 && atNs < timesNs[(hole - 1) / 2]) {
      hole = move((hole - 1) / 2, hole);
    }
    timesNs[hole] = atNs;
    events[hole] = event;
  }

  long nextNs() {
    return size == 0 ? Loop.NEVER : timesNs[0];
  }

  void runNext() {
    Event due = events[0];
    int last = --size;
    int hole = 0;
    for (int child = 1; child < size; child = 2 * hole + 1) {
      if (child + 1 < size && timesNs[child + 1] < timesNs[child]) {
        child++;
      }
      if (timesNs[child] >= timesNs[last]) {
        break;
      }
      hole = move(child, hole);
    }
    move(last, hole);
    due.occur();
  }

  /** Returns the index that it has emptied. */
  private int move(int from, int to) {
    timesNs[to] = timesNs[from];
    events[to] = events[from];
    return from;
  }
}
