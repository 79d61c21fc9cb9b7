package io.batonkv.server.raft;

import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;

/** Futures that wait for a rising index. Thread-safe, and completes them outside its lock. */
final class IndexWaiters {
  private final NavigableMap<Long, CompletableFuture<Void>> waiting = new TreeMap<>();
  private long reached = -1;

  synchronized CompletableFuture<Void> when(long index) {
    return index <= reached
        ? CompletableFuture.completedFuture(null)
        : waiting.computeIfAbsent(index, unused -> new CompletableFuture<>()).copy();
  }

  void reach(long index) {
    List<CompletableFuture<Void>> due;
    synchronized (this) {
      reached = index;
      Map<Long, CompletableFuture<Void>> head = waiting.headMap(index, true);
      due = List.copyOf(head.values());
      head.clear();
    }
    due.forEach(future -> future.complete(null));
  }
}
