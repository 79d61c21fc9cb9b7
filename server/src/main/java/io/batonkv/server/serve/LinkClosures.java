package io.batonkv.server.serve;

import io.batonkv.server.engine.WorkerCounters;
import io.batonkv.transport.link.LogThrottle;
import io.batonkv.transport.link.Loop;
import io.batonkv.transport.rpc.StalledException;
import java.io.IOException;
import java.net.ProtocolException;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Counts and logs the ends of one worker's links. Any thread may read the counts. */
public final class LinkClosures {
  private static final Logger LOG = LoggerFactory.getLogger(ServedLink.class);
  private static final int LINES_AT_ONCE = 100;

  private final Loop loop;
  private final WorkerCounters counters;
  private final LogThrottle log = new LogThrottle(LOG, LINES_AT_ONCE);
  private final AtomicLong idle = new AtomicLong();
  private final AtomicLong stalled = new AtomicLong();

  LinkClosures(Loop loop, WorkerCounters counters) {
    this.loop = loop;
    this.counters = counters;
  }

  public long idle() {
    return idle.get();
  }

  public long stalled() {
    return stalled.get();
  }

  void onIdle() {
    idle.incrementAndGet();
  }

  void record(String peer, IOException cause) {
    counters.add(WorkerCounters.Event.LINKS_CLOSED);
    if (cause instanceof ProtocolException) {
      counters.add(WorkerCounters.Event.LINKS_MALFORMED);
      warn(peer, "it sent " + cause.getMessage());
    } else if (cause instanceof StalledException) {
      stalled.incrementAndGet();
      warn(peer, cause.getMessage());
    } else if (cause.getCause() != null) {
      warn(peer, cause.getMessage());
    } else {
      LOG.debug("the link from {} ended: {}", peer, cause.getMessage());
    }
  }

  private void warn(String peer, @Nullable String why) {
    log.warn(loop.nowNs(), "closed the link from " + peer + ": " + why);
  }
}
