package io.batonkv.transport.rdma;

import org.jspecify.annotations.Nullable;

/** A port's paths by their numbers. It never grows, and so never stalls the loop that owns it. */
final class DatagramPathTable {
  private final @Nullable RdmaDatagramPath[] buckets;

  DatagramPathTable(int expectedPaths) {
    buckets = new RdmaDatagramPath[Integer.highestOneBit(expectedPaths)];
  }

  void add(RdmaDatagramPath path) {
    int bucket = bucketOf(path.own.path());
    path.next = buckets[bucket];
    buckets[bucket] = path;
  }

  @SuppressWarnings("ReferenceEquality")
  void remove(RdmaDatagramPath path) {
    int bucket = bucketOf(path.own.path());
    if (buckets[bucket] == path) {
      buckets[bucket] = path.next;
    }
    for (RdmaDatagramPath each = buckets[bucket]; each != null; each = each.next) {
      if (each.next == path) {
        each.next = path.next;
      }
    }
    path.next = null;
  }

  @Nullable RdmaDatagramPath find(int number) {
    RdmaDatagramPath path = buckets[bucketOf(number)];
    while (path != null && path.own.path() != number) {
      path = path.next;
    }
    return path;
  }

  /** Paths are numbered in order, so they seldom share a bucket. */
  private int bucketOf(int number) {
    return number & (buckets.length - 1);
  }
}
