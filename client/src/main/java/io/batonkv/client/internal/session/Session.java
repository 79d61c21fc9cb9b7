package io.batonkv.client.internal.session;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.batonkv.transport.connect.Connection;
import io.batonkv.transport.connect.Connector;
import io.batonkv.transport.connect.DialException;
import io.batonkv.transport.connect.Route;
import io.batonkv.transport.fabric.Steps;
import io.batonkv.transport.loop.Loop;
import io.batonkv.transport.loop.Timer;
import io.batonkv.transport.rpc.PendingCalls;
import java.io.IOException;
import java.net.ProtocolException;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Calls to a node, across the links that come and go. When a link is lost, its calls go on over the
 * next, until their deadlines. A write that was sent goes again under the name that {@link Writers}
 * gave it, by which the node knows whether it has been done.
 */
public final class Session {
  private static final Logger LOG = LoggerFactory.getLogger(Session.class);
  private static final long FIRST_BACKOFF_NS = MILLISECONDS.toNanos(10);
  private static final long LAST_BACKOFF_NS = MILLISECONDS.toNanos(500);

  private final Loop loop;
  private final Connector connector;
  private final SessionSettings settings;
  private final long timeoutNs;
  private final PendingCalls<Call> pending;
  private final Writers writers;
  private final SessionCounters counters = new SessionCounters();
  private final Timer redial = new Timer(this::redial);
  private @Nullable NodeLink link;
  private @Nullable Route route;
  private String whyNoLink = "still connecting";
  private long backoffNs = FIRST_BACKOFF_NS;
  private long dialledAtNs;
  private boolean dialling;
  private boolean closed;

  public Session(
      Loop loop, Connector connector, SessionSettings settings, SessionIdentity identity) {
    this.loop = loop;
    this.connector = connector;
    this.settings = settings;
    writers = new Writers(identity);
    timeoutNs = settings.timeout().toNanos();
    pending = new PendingCalls<>(loop, this::onDeadline);
  }

  /** Makes the first link, with one try. The callback gets null on success. */
  public void connect(Consumer<@Nullable Failure> callback) {
    dialling = true;
    dialledAtNs = loop.nowNs();
    Steps.whenDone(
        connector.connect(),
        connection -> callback.accept(onConnected(connection)),
        cause -> callback.accept(onDialFailed(cause)));
  }

  /** Starts a call. Its listener runs later, exactly once, by the deadline. */
  public void submit(Call call) {
    if (closed) {
      throw new IllegalStateException("the session is closed");
    }
    long nowNs = loop.nowNs();
    call.posted = false;
    pending.add(call, nowNs + timeoutNs);
    if (link != null) {
      link.start(call, nowNs);
    } else {
      redialIfNeeded();
    }
  }

  public SessionCounters counters() {
    return counters;
  }

  /** How the latest link was made. */
  public Route route() {
    return requireNonNull(route, "the session has never connected");
  }

  /** Fails the calls that are pending. Their listeners must not submit more. */
  public void close() {
    closed = true;
    loop.cancel(redial);
    dropLink("the client was closed");
    failAll(Failure.Kind.UNAVAILABLE, "the client was closed");
  }

  private @Nullable Failure onConnected(Connection connection) {
    dialling = false;
    if (closed) {
      connection.link().close();
      return new Failure(Failure.Kind.UNAVAILABLE, "the client was closed");
    }
    NodeLink opened;
    try {
      opened =
          new NodeLink(loop, connection, settings, pending, writers, counters, this::onLinkLost);
    } catch (ProtocolException e) {
      connection.link().close();
      return onDialFailed(e);
    }
    link = opened;
    route = connection.route();
    LOG.debug("connected to {} on {}: {}", route.node(), route.fabric(), route.reason());
    long nowNs = loop.nowNs();
    pending.toList().forEach(call -> opened.start(call, nowNs));
    return null;
  }

  private Failure onDialFailed(Throwable cause) {
    dialling = false;
    whyNoLink = String.valueOf(cause.getMessage());
    boolean secret = cause instanceof DialException e && e.reason() == DialException.Reason.SECRET;
    if (secret) {
      failAll(Failure.Kind.SECRET, whyNoLink);
    }
    redialIfNeeded();
    return new Failure(secret ? Failure.Kind.SECRET : Failure.Kind.UNAVAILABLE, whyNoLink);
  }

  private void onLinkLost(IOException cause) {
    dropLink("the link to " + route().node() + " was lost: " + cause.getMessage());
  }

  private void dropLink(String why) {
    if (link == null) {
      return;
    }
    link.close();
    link = null;
    whyNoLink = why;
    redialIfNeeded();
  }

  /** An idle session stays unconnected until it is needed. */
  private void redialIfNeeded() {
    if (closed || dialling || redial.isScheduled() || pending.isEmpty()) {
      return;
    }
    // The pause counts from the last try, so a link that had lasted is replaced at once.
    long nowNs = loop.nowNs();
    boolean lasted = nowNs - dialledAtNs > 2 * LAST_BACKOFF_NS;
    backoffNs = lasted ? FIRST_BACKOFF_NS : Math.min(2 * backoffNs, LAST_BACKOFF_NS);
    loop.schedule(redial, Math.max(nowNs, dialledAtNs + backoffNs));
  }

  private void redial() {
    connect(failure -> {});
  }

  private void onDeadline(Call call) {
    String waited = "no answer within " + settings.timeout().toMillis() + " ms";
    String why = link == null ? waited + "; " + whyNoLink : waited + " from " + route().node();
    boolean silent = link != null && link.abandon(call);

    if (silent) {
      // A host that lost power sends no reset, and its link would otherwise look fine for minutes.
      dropLink("the link to " + route().node() + " went silent");
    }
    fail(call, Failure.Kind.UNAVAILABLE, why);
  }

  private void failAll(Failure.Kind kind, String why) {
    for (Call call : pending.toList()) {
      if (call.id() > 0) {
        pending.remove(call);
        fail(call, kind, why);
      }
    }
  }

  /** Whatever the cause, a write that was sent may have taken effect. */
  private void fail(Call call, Failure.Kind kind, String why) {
    Failure failure = call.isSentWrite() ? Failure.outcomeUnknown(why) : new Failure(kind, why);
    writers.release(call);
    call.fail(failure);
  }
}
