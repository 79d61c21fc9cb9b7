package io.batonkv.loadgen.load;

import java.util.Arrays;

/**
 * When each waiting operation of an open loop was due, in one queue per client. The queues share
 * one bounded pool, so a single busy client can use all of it and idle ones cost nothing.
 */
final class DueOperations {
  private static final int NONE = -1;

  private final long[] dueNs;
  private final int[] next;
  private final int[] first;
  private final int[] last;
  private int free;

  DueOperations(int clients, int capacity) {
    dueNs = new long[capacity];
    next = new int[capacity];
    Arrays.setAll(next, entry -> entry + 1 < capacity ? entry + 1 : NONE);
    first = new int[clients];
    last = new int[clients];
    Arrays.fill(first, NONE);
  }

  /** Returns false when the pool is full. */
  boolean offer(int client, long atNs) {
    int entry = free;
    if (entry == NONE) {
      return false;
    }
    free = next[entry];
    dueNs[entry] = atNs;
    next[entry] = NONE;
    if (first[client] == NONE) {
      first[client] = entry;
    } else {
      next[last[client]] = entry;
    }
    last[client] = entry;
    return true;
  }

  boolean isEmpty(int client) {
    return first[client] == NONE;
  }

  /** The client's queue must not be empty. */
  long take(int client) {
    int entry = first[client];
    first[client] = next[entry];
    next[entry] = free;
    free = entry;
    return dueNs[entry];
  }
}
