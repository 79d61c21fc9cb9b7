package io.batonkv.loadgen.model;

import io.batonkv.transport.link.Loop;
import java.util.Arrays;

/**
 * When each busy server finishes: a binary min-heap of primitives, so that adding allocates
 * nothing.
 */
final class FinishTimes {
  /** Does one thing at a time. */
  abstract static class Server {
    abstract void finish();
  }

  private Server[] servers = new Server[16];
  private int registered;

  private long[] timesNs = new long[16];
  private int[] ids = new int[16];
  private int size;

  /** Returns the id to {@link #add} it by. An id may be in the heap only once at a time. */
  int register(Server server) {
    if (registered == servers.length) {
      servers = Arrays.copyOf(servers, 2 * registered);
      timesNs = Arrays.copyOf(timesNs, 2 * registered);
      ids = Arrays.copyOf(ids, 2 * registered);
    }
    servers[registered] = server;
    return registered++;
  }

  void add(int id, long atNs) {
    int hole = size++;
    while (hole > 0 && atNs < timesNs[(hole - 1) / 2]) {
      hole = move((hole - 1) / 2, hole);
    }
    timesNs[hole] = atNs;
    ids[hole] = id;
  }

  long nextNs() {
    return size == 0 ? Loop.NEVER : timesNs[0];
  }

  void runNext() {
    Server due = servers[ids[0]];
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
    due.finish();
  }

  /** Returns the index that it has emptied. */
  private int move(int from, int to) {
    timesNs[to] = timesNs[from];
    ids[to] = ids[from];
    return from;
  }
}
