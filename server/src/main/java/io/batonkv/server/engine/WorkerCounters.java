package io.batonkv.server.engine;

import java.util.EnumSet;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicLongArray;

/**
 * One worker's counts. It alone writes them, with no atomic operation; any thread may read them.
 */
public final class WorkerCounters {
  /** What is counted. The names, in lower case with dots, are the metrics'. */
  public enum Event {
    REQUESTS_GET,
    REQUESTS_PUT,
    REQUESTS_DELETE,
    REQUESTS_INCREMENT,
    REQUESTS_EXPIRE,
    REQUESTS_COMMIT,
    REQUESTS_VALIDATE,
    REQUESTS_RESERVE,
    REQUESTS_SCAN,
    REQUESTS_RANGE,
    REQUESTS_WATCH,
    REQUESTS_LEASE,
    REQUESTS_STRIPE,
    REQUESTS_FORWARDED,
    REQUESTS_TURNED_AWAY,
    GETS_RPC_HITS,
    GETS_RPC_MISSES,
    GETS_ONE_SIDED_HITS,
    GETS_ONE_SIDED_MISSES,
    WRITES_REFUSED,
    WRITES_REPEATED,
    TRANSACTIONS_COMMITTED,
    TRANSACTIONS_CONFLICTED,
    ENTRIES_EXPIRED,
    ENTRIES_EVICTED,
    DATAGRAMS_TAKEN,
    DATAGRAMS_REJECTED,
    LINKS_OPENED,
    LINKS_CLOSED,
    LINKS_MALFORMED
  }

  private static final Event[] REQUESTS =
      EnumSet.range(Event.REQUESTS_GET, Event.REQUESTS_TURNED_AWAY).toArray(Event[]::new);

  private final AtomicLongArray counts = new AtomicLongArray(Event.values().length);

  private final AtomicLong followed = new AtomicLong();

  public void add(Event event) {
    add(event, 1);
  }

  @SuppressWarnings("EnumOrdinal") // An index in memory only.
  void add(Event event, long count) {
    counts.setOpaque(event.ordinal(), counts.getPlain(event.ordinal()) + count);
  }

  @SuppressWarnings("EnumOrdinal")
  public long get(Event event) {
    return counts.getOpaque(event.ordinal());
  }

  /** Counts a change from a primary, which asks as much of the log as a request does. */
  void addFollowed() {
    followed.setOpaque(followed.getPlain() + 1);
  }

  /** Of all kinds: those passed on to other workers, and primaries' changes, included. */
  public long requests() {
    long sum = followed.getOpaque();
    for (Event event : REQUESTS) {
      sum += get(event);
    }
    return sum;
  }
}
