package io.batonkv.server.serve;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.Executor;

/**
 * A thread for each HTTP request. The JDK's server blocks it for as long as its client dawdles, so
 * in a plain pool a few slow clients would starve the health checks, and get the node restarted.
 * Here the oldest request gives way instead.
 */
final class HttpThreads implements Executor {
  static final int MAX_REQUESTS = 32;

  private final Deque<Thread> threads = new ArrayDeque<>();

  @Override
  public synchronized void execute(Runnable request) {
    threads.removeIf(thread -> !thread.isAlive());
    if (threads.size() == MAX_REQUESTS) {
      // This closes the socket on which it waits.
      threads.removeFirst().interrupt();
    }
    Thread thread = new Thread(request, "baton-admin");
    thread.setDaemon(true);
    thread.start();
    threads.addLast(thread);
  }
}
