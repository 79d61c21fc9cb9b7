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
    REQUESTS_LEASE,
    REQUESTS_STRIPE,
    REQUESTS_FORWARDED,
    REQUESTS_TURNED_AWAY,
    WRITES_REFUSED,
    WRITES_REPEATED,
    TRANSACTIONS_COMMITTED,
    TRANSACTIONS_CONFLICTED,
    ENTRIES_EXPIRED,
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

  @SuppressWarnings("EnumOrdinal") // An index in memory only.
  public void add(Event event) {
    counts.setOpaque(event.ordinal(), counts.getPlain(event.ordinal()) + 1);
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
