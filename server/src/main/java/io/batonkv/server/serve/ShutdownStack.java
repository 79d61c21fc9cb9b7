package io.batonkv.server.serve;

import java.io.Closeable;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Deque;

/** How to stop each thing that has been started. The last to start is the first to stop. */
final class ShutdownStack implements Closeable {
  private final Deque<Closeable> stack = new ArrayDeque<>();

  void push(Closeable stop) {
    stack.push(stop);
  }

  boolean isEmpty() {
    return stack.isEmpty();
  }

  /** Stops everything, whatever fails, and throws the first failure. */
  @Override
  public void close() throws IOException {
    // An interrupt would close the first file that this thread touched.
    boolean interrupted = Thread.interrupted();
    IOException first = null;
    while (!stack.isEmpty()) {
      try {
        stack.pop().close();
      } catch (IOException e) {
        first = first == null ? e : first;
      } catch (RuntimeException | Error e) {
        first = first == null ? new IOException("stopping failed: " + e, e) : first;
      }
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
    if (first != null) {
      throw first;
    }
  }
}
