package io.batonkv.client.internal;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.batonkv.protocol.map.Greeting;
import io.batonkv.protocol.map.Member;
import io.batonkv.protocol.wire.Operation;
import io.batonkv.transport.connect.Connection;
import io.batonkv.transport.connect.Connector;
import io.batonkv.transport.connect.DialException;
import io.batonkv.transport.connect.Route;
import io.batonkv.transport.link.AsyncSteps;
import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.Timer;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A session's way to one member, or to a seed, across the links that come and go. It dials only
 * while something waits for it.
 */
final class NodeConnection {
  private static final Logger LOG = LoggerFactory.getLogger(NodeConnection.class);
  private static final long FIRST_BACKOFF_NS = MILLISECONDS.toNanos(10);
  private static final long LAST_BACKOFF_NS = MILLISECONDS.toNanos(500);
  private static final long LONG_AGO_NS = Long.MIN_VALUE / 2;

  private final Session session;
  private final ClusterView view;
  private final Loop loop;
  private final Timer redial = new Timer(this::dial);
  private Connector connector;

  /** Null for a seed, where any node may answer. */
  private @Nullable Member member;

  private @Nullable NodeLink link;

  /** Null unless the link is on a rail. */
  private @Nullable RailLinks railLinks;

  /** Null unless a link had to start on tcp, and is still open. */
  private @Nullable RdmaUpgrade upgrade;

  private @Nullable CompletableFuture<Connection> dialling;
  private @Nullable Consumer<@Nullable CallFailure> onDialled;
  private String whyNoLink = "still connecting";
  private long backoffNs = FIRST_BACKOFF_NS;
  private long dialledAtNs = LONG_AGO_NS;
  private boolean wantsMap;
  private boolean metStranger;
  private boolean closed;

  NodeConnection(Session session, Connector connector, @Nullable Member member) {
    this.session = session;
    this.connector = connector;
    this.member = member;
    view = session.view;
    loop = view.loop;
  }

  /** The node that is meant, or else the one that answered, or else {@link Member#NONE}. */
  long node() {
    return member != null ? member.id() : link != null ? link.greeting.node() : Member.NONE;
  }

  @Nullable NodeLink link() {
    return link;
  }

  @Nullable RailLinks railLinks() {
    return railLinks;
  }

  void onMoved(NodeLink own) {
    link = own;
  }

  /** Gives new calls to this link from now on. */
  void use(Connection connection, Greeting greeting) {
    NodeLink opened = new NodeLink(session, this, connection, greeting);
    link = opened;
    railLinks =
        connection.rails() == 0 ? null : new RailLinks(session, this, opened, connection.rails());
    if (connection.fallback()) {
      upgrade = new RdmaUpgrade(session, opened);
    } else if (view.nodesOnTcp.remove(connection.route().node())) {
      LOG.info(
          "moved from tcp to {} to reach {}",
          connection.route().fabric(),
          connection.route().node());
    }
    metStranger = false;
    if (!greeting.isAlone() && (view.startFetch(greeting.mapVersion()) || wantsMap)) {
      opened.askForMap(loop.nowNs());
    }
    wantsMap = false;
    session.onLinked(connection.route());
  }

  /** Closes the tcp link, if another has replaced it. */
  void endUpgrade() {
    if (upgrade != null) {
      upgrade.stop();
      if (!upgrade.tcp.equals(link)) {
        upgrade.tcp.close();
      }
      upgrade = null;
    }
  }

  /** Takes the calls that have been let go of out of its links' queues. */
  void purge() {
    if (link != null) {
      link.purge();
    }
    if (railLinks != null) {
      railLinks.forEach(NodeLink::purge);
    }
    if (upgrade != null) {
      upgrade.tcp.purge();
    }
  }

  /** Whether someone waits to hear how a dial ends. */
  boolean isAwaited() {
    return onDialled != null;
  }

  /** Whether the latest dial was answered by a node other than the one that was meant. */
  boolean metStranger() {
    return metStranger;
  }

  /** Completes a sentence that says there was no answer. */
  String describeSilence() {
    return link == null ? "; " + whyNoLink : " from " + link.route.node();
  }

  /** Makes a link if there is none, with one try. The callback gets null on success. */
  void connect(Consumer<@Nullable CallFailure> callback) {
    if (link != null) {
      callback.accept(null);
      return;
    }
    onDialled = onDialled == null ? callback : onDialled.andThen(callback);
    if (dialling == null) {
      dial();
    }
  }

  /** Takes on a call that no link has. No listener runs in here. */
  void start(Call call, long nowNs) {
    call.peer = this;
    if (link == null) {
      dialSoon();
    } else if (link.greeting.isAlone() || view.routes().hasMap()) {
      startOn(link, call, nowNs);
    }
  }

  private void startOn(NodeLink own, Call call, long nowNs) {
    RailLinks railLinks = this.railLinks;
    if (railLinks == null) {
      own.start(call, nowNs);
    } else if (call.takesAnyRail()) {
      railLinks.idlest().start(call, nowNs);
    } else if (call.operation == Operation.PUT
        && call.sends == 0
        && railLinks.stages(call.request.valueLength(), nowNs)) {
      Striping.put(session, call, railLinks);
    } else {
      own.start(call, nowNs);
    }
  }

  /** Returns false if it has yet to answer the last time, or is in no state to. */
  boolean askForMap(long nowNs) {
    if (link != null && link.hasOwedMapTooLong(nowNs)) {
      dropSilent(link);
    }
    if (link != null) {
      return !link.greeting.isAlone() && link.askForMap(nowNs);
    }
    wantsMap = true;
    if (dialling != null || redial.isScheduled()) {
      return false;
    }
    dialSoon();
    return redial.deadlineNs() <= loop.nowNs();
  }

  /** Takes up what a new map says of its node. */
  void become(Member newer) {
    Member older = member;
    member = newer;
    connector = view.connectorTo(newer.address());
    if (older == null) {
      return;
    }
    boolean moved = !older.address().equals(newer.address());
    boolean changed =
        older.incarnation() != newer.incarnation() || newer.isAlive() != older.isAlive();
    // A link to a node that is down would only hold buffers, and a place in the sender's window.
    if (moved || (older.isAlive() && !newer.isAlive())) {
      closeLink();
    }
    if ((moved || changed) && !isAwaited()) {
      stopDialling();
      dialledAtNs = LONG_AGO_NS;
    }
  }

  /** Its calls are the caller's to move or to fail. */
  void close() {
    closed = true;
    closeLink();
    if (!isAwaited()) {
      stopDialling();
    }
  }

  void onLinkLost(NodeLink lost, IOException cause) {
    drop(lost, "the link to " + lost.route.node() + " was lost: " + cause.getMessage());
  }

  /** A host that lost power sends no reset, and its link would otherwise look fine for minutes. */
  void dropSilent(NodeLink silent) {
    drop(silent, "the link to " + silent.route.node() + " went silent");
  }

  private void drop(NodeLink lost, String why) {
    if (upgrade != null && lost.equals(upgrade.tcp) && !lost.equals(link)) {
      endUpgrade();
      session.onRailLost();
      return;
    }
    NodeLink left = railLinks == null ? null : railLinks.onLost(lost);
    if (left != null) {
      lost.close();
      link = left;
      session.onRailLost();
      return;
    }
    closeLink();
    session.onUnlinked();
    whyNoLink = why;
    dialIfCallsWait();
  }

  private void closeLink() {
    endUpgrade();
    if (link != null) {
      link.close();
      link = null;
    }
    if (railLinks != null) {
      railLinks.close();
      railLinks = null;
    }
  }

  private void dialIfCallsWait() {
    if (session.callTable.pending.toList().stream().anyMatch(call -> equals(call.peer))) {
      dialSoon();
    }
  }

  private void dialSoon() {
    if (closed || dialling != null || redial.isScheduled()) {
      return;
    }
    // The pause counts from the last try, so a link that had lasted is replaced at once.
    long nowNs = loop.nowNs();
    boolean lasted = nowNs - dialledAtNs > 2 * LAST_BACKOFF_NS;
    backoffNs = lasted ? FIRST_BACKOFF_NS : Math.min(2 * backoffNs, LAST_BACKOFF_NS);
    loop.schedule(redial, Math.max(nowNs, dialledAtNs + backoffNs));
  }

  private void dial() {
    loop.cancel(redial);
    dialledAtNs = loop.nowNs();
    CompletableFuture<Connection> dial = connector.connect();
    dialling = dial;
    AsyncSteps.whenDone(
        dial,
        connection -> report(onConnected(connection)),
        cause -> {
          if (!dial.isCancelled()) {
            report(onDialFailed(cause));
          }
        });
  }

  private void stopDialling() {
    loop.cancel(redial);
    if (dialling != null) {
      dialling.cancel(false);
      dialling = null;
    }
  }

  private void report(@Nullable CallFailure failure) {
    Consumer<@Nullable CallFailure> callback = onDialled;
    onDialled = null;
    if (callback != null) {
      callback.accept(failure);
    }
  }

  private @Nullable CallFailure onConnected(Connection connection) {
    dialling = null;
    Route route = connection.route();
    Greeting greeting;
    try {
      greeting = Greeting.decode(connection.greeting());
      view.admit(route.node(), greeting, node());
    } catch (IOException e) {
      connection.link().close();
      return onDialFailed(e);
    }
    if (closed) {
      connection.link().close();
      return new CallFailure(CallFailure.Kind.UNAVAILABLE, "the link is no longer wanted");
    }
    LOG.debug("connected to {} on {}: {}", route.node(), route.fabric(), route.reason());
    use(connection, greeting);
    return null;
  }

  private CallFailure onDialFailed(Throwable cause) {
    dialling = null;
    wantsMap = false;
    whyNoLink = String.valueOf(cause.getMessage());
    DialException.Reason reason =
        cause instanceof DialException e ? e.reason() : DialException.Reason.UNREACHABLE;
    metStranger = reason == DialException.Reason.STRANGER;
    if (reason == DialException.Reason.SECRET) {
      session.callTable.failAll(call -> equals(call.peer), CallFailure.Kind.SECRET, whyNoLink);
      return new CallFailure(CallFailure.Kind.SECRET, whyNoLink);
    }
    dialIfCallsWait();
    if (redial.isScheduled()) {
      session.mapPoller.hurry();
    }
    return new CallFailure(CallFailure.Kind.UNAVAILABLE, whyNoLink);
  }
}
