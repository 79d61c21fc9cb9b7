package io.batonkv.loadgen.model;

import static java.util.Objects.requireNonNull;

import org.jspecify.annotations.Nullable;

/** Work in first-in, first-out order, chained through itself: it is in one queue at a time. */
class WorkQueue {
  private @Nullable Work first;
  private @Nullable Work last;

  boolean isEmpty() {
    return first == null;
  }

  void add(Work work) {
    if (last == null) {
      first = work;
    } else {
      last.next = work;
    }
    last = work;
  }

  Work remove() {
    Work work = requireNonNull(first);
    first = work.next;
    if (first == null) {
      last = null;
    }
    work.next = null;
    return work;
  }
}
