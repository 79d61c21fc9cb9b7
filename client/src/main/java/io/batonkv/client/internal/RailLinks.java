package io.batonkv.client.internal;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.batonkv.protocol.map.Greeting;
import io.batonkv.protocol.wire.RailAdvice;
import io.batonkv.protocol.wire.Stripe;
import io.batonkv.transport.connect.Connection;
import io.batonkv.transport.link.AsyncSteps;
import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.Timer;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A peer's links on the node's other rails, for as long as it has a link of its own. They are made
 * for large values, or because the node advises a move, and closed when neither needs them. So a
 * client of small values costs the node one queue pair.
 */
final class RailLinks {
  private static final Logger LOG = LoggerFactory.getLogger(RailLinks.class);

  /** After a move, the link stays for so long whatever the node would advise. */
  private static final long STAY_NS = SECONDS.toNanos(1);

  /** How long side links outlast the latest large value. */
  private static final long KEEP_NS = SECONDS.toNanos(30);

  /** After the node has lacked a staged value, PUTs go whole for so long. */
  private static final long UNSTAGED_PAUSE_NS = SECONDS.toNanos(1);

  private static final long TIDY_NS = MILLISECONDS.toNanos(250);
  private static final long FIRST_BACKOFF_NS = MILLISECONDS.toNanos(500);
  private static final long LAST_BACKOFF_NS = SECONDS.toNanos(30);
  private static final int NO_RAIL = -1;

  /** The way to one rail. */
  private static final class Way {
    @Nullable NodeLink link;
    @Nullable CompletableFuture<Connection> dial;
    long notBeforeNs;
    long backoffNs = FIRST_BACKOFF_NS;
  }

  private final Session session;
  private final NodeConnection peer;
  private final Loop loop;
  private final Timer tidy = new Timer(this::tidy);

  /** By rail, up to the highest that has been needed. The peer's own link is in none. */
  private final List<Way> ways = new ArrayList<>(0);

  private NodeLink own;
  private int up;
  private int stripeBytes = Stripe.DEFAULT_BYTES;
  private int wanted = NO_RAIL;
  private int count;
  private int rotation;
  private boolean alone;
  private long stayUntilNs;
  private long keepUntilNs;
  private long stageAgainAtNs;

  RailLinks(Session session, NodeConnection peer, NodeLink own, int up) {
    this.session = session;
    this.peer = peer;
    this.own = own;
    this.up = up;
    loop = session.directory.loop;
  }

  /** Whether the node has more rails than one, as far as is known. */
  boolean hasChoice() {
    return !alone;
  }

  /** The longest value that goes whole, or 0 if all do. */
  int stripeAbove() {
    return count > 0 ? stripeBytes : 0;
  }

  int stripeBytes() {
    return stripeBytes;
  }

  int rails() {
    return count + 1;
  }

  /** Whether a PUT of so many bytes should be striped. */
  boolean stages(int bytes, long nowNs) {
    return noteValue(bytes) && count > 0 && nowNs >= stageAgainAtNs;
  }

  /** The node had no room for a staged value, and sending such values twice would not help it. */
  void onUnstaged(long nowNs) {
    stageAgainAtNs = nowNs + UNSTAGED_PAUSE_NS;
  }

  /** Returns whether the value is large, and if so sees to a link on every rail. */
  boolean noteValue(int bytes) {
    if (bytes <= stripeBytes) {
      return false;
    }
    long nowNs = loop.nowNs();
    keepUntilNs = nowNs + KEEP_NS;
    for (int rest = up; rest != 0; rest &= rest - 1) {
      dial(Integer.numberOfTrailingZeros(rest), nowNs);
    }
    return true;
  }

  /** The link with the fewest large calls. Equals take turns. */
  NodeLink idlest() {
    NodeLink best = null;
    int places = ways.size() + 1;
    int first = rotation;
    for (int i = 0; i < places; i++) {
      int place = (first + i) % places;
      NodeLink link = place == ways.size() ? own : ways.get(place).link;
      if (link != null && (best == null || link.demand.largeCalls() < best.demand.largeCalls())) {
        best = link;
        rotation = place + 1;
      }
    }
    return requireNonNull(best);
  }

  /** Those that the peer's own link has, or would have but for a recent move. */
  int smallCalls() {
    int calls = own.demand.smallCalls();
    for (int rail = 0; rail < ways.size(); rail++) {
      NodeLink link = ways.get(rail).link;
      calls += link == null ? 0 : link.demand.smallCalls();
    }
    return calls;
  }

  /** A mask of the rails to which it would move now. */
  int acceptable(long nowNs) {
    int mask = nowNs < stayUntilNs ? 0 : -1;
    for (int rail = 0; rail < ways.size(); rail++) {
      mask &= nowNs < ways.get(rail).notBeforeNs ? ~(1 << rail) : -1;
    }
    return mask;
  }

  void onAdvice(NodeLink from, ByteBuffer advice, int at) {
    if (!from.equals(own)) {
      return;
    }
    int returned = RailAdvice.up(advice, at) & ~up;
    up = RailAdvice.up(advice, at);
    alone = RailAdvice.rails(advice, at) == 1;
    stripeBytes = RailAdvice.stripeBytes(advice, at);
    for (int rail = 0; rail < ways.size(); rail++) {
      if ((returned >> rail & 1) != 0) {
        forgive(ways.get(rail));
      }
    }
    int rail = RailAdvice.rail(advice, at);
    wanted = rail == own.rail ? NO_RAIL : rail;
    if (wanted != NO_RAIL) {
      dial(rail, loop.nowNs());
      moveIfReady();
    }
  }

  /**
   * Forgets a link, which the caller closes. Returns the peer's own from now on, if any is left.
   */
  @Nullable NodeLink onLost(NodeLink lost) {
    Way way = way(lost.rail);
    // The rail itself may be what failed.
    way.notBeforeNs = loop.nowNs() + FIRST_BACKOFF_NS;
    if (!lost.equals(own)) {
      take(way);
      return own;
    }
    for (Way other : ways) {
      if (other.link != null) {
        own = take(other);
        wanted = NO_RAIL;
        return own;
      }
    }
    return null;
  }

  void forEach(Consumer<NodeLink> action) {
    for (Way way : ways) {
      if (way.link != null) {
        action.accept(way.link);
      }
    }
  }

  void close() {
    loop.cancel(tidy);
    forEach(NodeLink::close);
    for (Way way : ways) {
      if (way.dial != null) {
        way.dial.cancel(false);
      }
    }
  }

  private void dial(int rail, long nowNs) {
    if (rail == own.rail) {
      return;
    }
    Way way = way(rail);
    if (way.link != null || way.dial != null || nowNs < way.notBeforeNs) {
      return;
    }
    CompletableFuture<Connection> dial =
        session.directory.connectorTo(own.route.node()).connect(rail);
    way.dial = dial;
    AsyncSteps.whenDone(
        dial, connection -> onConnected(way, connection), cause -> onFailed(way, cause));
  }

  private void onConnected(Way way, Connection connection) {
    Greeting greeting;
    try {
      greeting = Greeting.decode(connection.greeting());
      if (!greeting.isOfSameProcess(own.greeting) || connection.link().rail() == own.rail) {
        throw new IOException("the node has changed meanwhile");
      }
    } catch (IOException e) {
      connection.link().close();
      onFailed(way, e);
      return;
    }
    way.dial = null;
    forgive(way);
    put(way, new NodeLink(session, peer, connection, greeting));
    moveIfReady();
  }

  private void onFailed(Way way, Throwable cause) {
    LOG.debug(
        "no link to rail {} of {}: {}", ways.indexOf(way), own.route.node(), cause.getMessage());
    way.dial = null;
    way.notBeforeNs = loop.nowNs() + way.backoffNs;
    way.backoffNs = Math.min(2 * way.backoffNs, LAST_BACKOFF_NS);
  }

  /** The old link finishes the calls that it has, so a move sends nothing twice. */
  private void moveIfReady() {
    if (wanted != NO_RAIL && way(wanted).link != null) {
      NodeLink old = own;
      own = take(way(wanted));
      put(way(old.rail), old);
      wanted = NO_RAIL;
      stayUntilNs = loop.nowNs() + STAY_NS;
      old.demand.passTo(own.demand);
      peer.onMoved(own);
    }
  }

  private void tidy() {
    for (Way way : ways) {
      if (way.link != null && way.link.demand.isNil() && loop.nowNs() >= keepUntilNs) {
        take(way).close();
      }
    }
    if (count > 0) {
      loop.schedule(tidy, Math.max(keepUntilNs, loop.nowNs() + TIDY_NS));
    }
  }

  private void put(Way way, NodeLink link) {
    way.link = link;
    count++;
    loop.schedule(tidy, loop.nowNs() + TIDY_NS);
  }

  private NodeLink take(Way way) {
    NodeLink link = requireNonNull(way.link);
    way.link = null;
    count--;
    return link;
  }

  private Way way(int rail) {
    while (ways.size() <= rail) {
      ways.add(new Way());
    }
    return ways.get(rail);
  }

  private static void forgive(Way way) {
    way.notBeforeNs = 0;
    way.backoffNs = FIRST_BACKOFF_NS;
  }
}
