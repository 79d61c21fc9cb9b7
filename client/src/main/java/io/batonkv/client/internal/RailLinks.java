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
 * A connection's links on the node's other rails, for as long as it has a main link. They are made
 * for large values, or because the node advises a move, and closed when neither needs them. So a
 * client of small values costs the node one queue pair.
 */
final class RailLinks {
  private static final Logger LOG = LoggerFactory.getLogger(RailLinks.class);

  /** After a move, the link stays for so long whatever the node would advise. */
  private static final long STAY_NS = SECONDS.toNanos(1);

  /** How long links to other rails outlast the latest large value. */
  private static final long KEEP_NS = SECONDS.toNanos(30);

  /** After the node has lacked a staged value, PUTs go whole for so long. */
  private static final long UNSTAGED_PAUSE_NS = SECONDS.toNanos(1);

  private static final long IDLE_CHECK_NS = MILLISECONDS.toNanos(250);
  private static final long FIRST_BACKOFF_NS = MILLISECONDS.toNanos(500);
  private static final long LAST_BACKOFF_NS = SECONDS.toNanos(30);
  private static final int NO_RAIL = -1;

  /** The link to one rail, or the state of dialling it. */
  private static final class RailState {
    @Nullable NodeLink link;
    @Nullable CompletableFuture<Connection> dial;
    long notBeforeNs;
    long backoffNs = FIRST_BACKOFF_NS;
  }

  private final Session session;
  private final NodeConnection peer;
  private final Loop loop;
  private final Timer closeIdle = new Timer(this::closeIdle);

  /** By rail, up to the highest that has been needed. The main link is in none. */
  private final List<RailState> rails = new ArrayList<>(0);

  private NodeLink main;
  private int up;
  private int stripeBytes = Stripe.DEFAULT_BYTES;
  private int wanted = NO_RAIL;
  private int count;
  private int rotation;
  private boolean alone;
  private long stayUntilNs;
  private long keepUntilNs;
  private long stageAgainAtNs;

  RailLinks(Session session, NodeConnection peer, NodeLink main, int up) {
    this.session = session;
    this.peer = peer;
    this.main = main;
    this.up = up;
    loop = session.view.loop;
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
    int places = rails.size() + 1;
    int first = rotation;
    for (int i = 0; i < places; i++) {
      int place = (first + i) % places;
      NodeLink link = place == rails.size() ? main : rails.get(place).link;
      if (link != null && (best == null || link.demand.largeCalls() < best.demand.largeCalls())) {
        best = link;
        rotation = place + 1;
      }
    }
    return requireNonNull(best);
  }

  /**
   * The small calls on all rails. They belong to the main link, but a move leaves some on the old
   * one.
   */
  int smallCalls() {
    int calls = main.demand.smallCalls();
    for (int rail = 0; rail < rails.size(); rail++) {
      NodeLink link = rails.get(rail).link;
      calls += link == null ? 0 : link.demand.smallCalls();
    }
    return calls;
  }

  /** A mask of the rails to which it would move now. */
  int acceptable(long nowNs) {
    int mask = nowNs < stayUntilNs ? 0 : -1;
    for (int rail = 0; rail < rails.size(); rail++) {
      mask &= nowNs < rails.get(rail).notBeforeNs ? ~(1 << rail) : -1;
    }
    return mask;
  }

  void onAdvice(NodeLink from, ByteBuffer advice, int at) {
    if (!from.equals(main)) {
      return;
    }
    int returned = RailAdvice.up(advice, at) & ~up;
    up = RailAdvice.up(advice, at);
    alone = RailAdvice.rails(advice, at) == 1;
    stripeBytes = RailAdvice.stripeBytes(advice, at);
    for (int rail = 0; rail < rails.size(); rail++) {
      if ((returned >> rail & 1) != 0) {
        resetBackoff(rails.get(rail));
      }
    }
    int rail = RailAdvice.rail(advice, at);
    wanted = rail == main.rail ? NO_RAIL : rail;
    if (wanted != NO_RAIL) {
      dial(rail, loop.nowNs());
      moveIfReady();
    }
  }

  /** Forgets a link, which the caller closes. Returns the main link from now on, if any is left. */
  @Nullable NodeLink onLost(NodeLink lost) {
    RailState state = stateOf(lost.rail);
    // The rail itself may be what failed.
    state.notBeforeNs = loop.nowNs() + FIRST_BACKOFF_NS;
    if (!lost.equals(main)) {
      take(state);
      return main;
    }
    for (RailState other : rails) {
      if (other.link != null) {
        main = take(other);
        wanted = NO_RAIL;
        return main;
      }
    }
    return null;
  }

  void forEach(Consumer<NodeLink> action) {
    for (RailState state : rails) {
      if (state.link != null) {
        action.accept(state.link);
      }
    }
  }

  void close() {
    loop.cancel(closeIdle);
    forEach(NodeLink::close);
    for (RailState state : rails) {
      if (state.dial != null) {
        state.dial.cancel(false);
      }
    }
  }

  private void dial(int rail, long nowNs) {
    if (rail == main.rail) {
      return;
    }
    RailState state = stateOf(rail);
    if (state.link != null || state.dial != null || nowNs < state.notBeforeNs) {
      return;
    }
    CompletableFuture<Connection> dial = session.view.connectorTo(main.route.node()).connect(rail);
    state.dial = dial;
    AsyncSteps.whenDone(
        dial, connection -> onConnected(state, connection), cause -> onFailed(state, cause));
  }

  private void onConnected(RailState state, Connection connection) {
    Greeting greeting;
    try {
      greeting = Greeting.decode(connection.greeting());
      if (!greeting.isOfSameProcess(main.greeting) || connection.link().rail() == main.rail) {
        throw new IOException("the node has changed meanwhile");
      }
    } catch (IOException e) {
      connection.link().close();
      onFailed(state, e);
      return;
    }
    state.dial = null;
    resetBackoff(state);
    put(state, new NodeLink(session, peer, connection, greeting));
    moveIfReady();
  }

  private void onFailed(RailState state, Throwable cause) {
    LOG.debug(
        "no link to rail {} of {}: {}",
        rails.indexOf(state),
        main.route.node(),
        cause.getMessage());
    state.dial = null;
    state.notBeforeNs = loop.nowNs() + state.backoffNs;
    state.backoffNs = Math.min(2 * state.backoffNs, LAST_BACKOFF_NS);
  }

  /** The old link finishes the calls that it has, so a move sends nothing twice. */
  private void moveIfReady() {
    if (wanted != NO_RAIL && stateOf(wanted).link != null) {
      NodeLink old = main;
      main = take(stateOf(wanted));
      put(stateOf(old.rail), old);
      wanted = NO_RAIL;
      stayUntilNs = loop.nowNs() + STAY_NS;
      old.demand.passTo(main.demand);
      peer.onMoved(main);
    }
  }

  private void closeIdle() {
    for (RailState state : rails) {
      if (state.link != null && state.link.demand.isIdle() && loop.nowNs() >= keepUntilNs) {
        take(state).close();
      }
    }
    if (count > 0) {
      loop.schedule(closeIdle, Math.max(keepUntilNs, loop.nowNs() + IDLE_CHECK_NS));
    }
  }

  private void put(RailState state, NodeLink link) {
    state.link = link;
    count++;
    loop.schedule(closeIdle, loop.nowNs() + IDLE_CHECK_NS);
  }

  private NodeLink take(RailState state) {
    NodeLink link = requireNonNull(state.link);
    state.link = null;
    count--;
    return link;
  }

  private RailState stateOf(int rail) {
    while (rails.size() <= rail) {
      rails.add(new RailState());
    }
    return rails.get(rail);
  }

  private static void resetBackoff(RailState state) {
    state.notBeforeNs = 0;
    state.backoffNs = FIRST_BACKOFF_NS;
  }
}
