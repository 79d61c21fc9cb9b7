package io.batonkv.server.serve;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.batonkv.transport.connect.DialException;
import io.batonkv.transport.connect.Service;
import io.batonkv.transport.link.LogThrottle;
import java.util.ArrayDeque;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Counts clients' links, from the moment that each has authenticated, and refuses one too many. */
final class LinkLimit {
  private static final Logger LOG = LoggerFactory.getLogger(LinkLimit.class);

  /** As long as a client has to make its queue pair after the handshake. */
  private static final long GRACE_NS = SECONDS.toNanos(15);

  private final int maxLinks;
  private final boolean offersRdma;
  private final AtomicInteger taken = new AtomicInteger();
  private final AtomicLong refused = new AtomicLong();
  private final LogThrottle log = new LogThrottle(LOG, 1);

  /** Places whose handshake has ended before their link came. The acceptor's thread owns it. */
  private final ArrayDeque<Place> awaited = new ArrayDeque<>();

  LinkLimit(int maxLinks, boolean offersRdma) {
    this.maxLinks = maxLinks;
    this.offersRdma = offersRdma;
  }

  /** On the acceptor's thread. */
  Place admit() throws DialException {
    long nowNs = System.nanoTime();
    while (!awaited.isEmpty() && awaited.getFirst().isOver(nowNs)) {
      awaited.removeFirst().lapse();
    }
    if (tryTake()) {
      return new Place();
    }
    refused.incrementAndGet();
    String why =
        "the node is at its limit of %d client links; close some, or raise its --max-links"
            .formatted(maxLinks);
    log.warn(nowNs, "refused a client: " + why);
    throw DialException.notNow(why);
  }

  long maxLinks() {
    return maxLinks;
  }

  long refused() {
    return refused.get();
  }

  private boolean tryTake() {
    return taken.getAndUpdate(count -> count < maxLinks ? count + 1 : count) < maxLinks;
  }

  /** One link's share of the limit. */
  final class Place implements Service.Ending {
    private final AtomicBoolean vacant = new AtomicBoolean(true);
    private long lapsesAtNs;

    @Override
    public void onEnded(boolean socketKept) {
      if (socketKept) {
        return;
      }
      if (offersRdma) {
        lapsesAtNs = System.nanoTime() + GRACE_NS;
        awaited.addLast(this);
      } else {
        lapse();
      }
    }

    /** The link has come. Returns false if it is too late, and there is no other place. */
    boolean occupy() {
      return vacant.getAndSet(false) || tryTake();
    }

    /** The link has ended. */
    void leave() {
      taken.decrementAndGet();
    }

    private boolean isOver(long nowNs) {
      return !vacant.get() || nowNs - lapsesAtNs >= 0;
    }

    private void lapse() {
      if (vacant.getAndSet(false)) {
        leave();
      }
    }
  }
}
