package io.batonkv.client.internal;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.batonkv.protocol.wire.Operation;
import io.batonkv.protocol.wire.Request;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.protocol.wire.Status;
import io.batonkv.transport.connect.Connector;
import io.batonkv.transport.connect.Route;
import io.batonkv.transport.link.Deferred;
import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.Timer;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One client's calls, each sent to the primary of its shard. When a link is lost, a node turns a
 * call away or the map names another primary, the call goes again, until its deadline. A write that
 * may have been done goes under the name that {@link WriterIds} gave it, by which any primary
 * knows.
 */
public final class Session {
  private static final long MIN_PAUSE_NS = MILLISECONDS.toNanos(5);
  private static final long MAX_PAUSE_NS = MILLISECONDS.toNanos(40);

  private static final String CLOSED = "the client was closed";

  final ClusterView view;
  final SessionSettings settings;
  final long timeoutNs;
  final CallTable callTable;
  final RecordPlaceCache places;
  final NodeConnections connections;
  final MapPoller mapPoller;
  final MappedRegions mappedRegions = new MappedRegions();
  final ShardGroups shardGroups = new ShardGroups();
  private final Loop loop;
  private final SessionIdentity identity;
  private final Timer retry = new Timer(this::retryPaused);
  private final Deferred resettle = new Deferred(this::settleIfOpen);
  private volatile @Nullable Route route;
  private boolean closed;

  public Session(ClusterView view, SessionSettings settings, SessionIdentity identity) {
    this.view = view;
    this.settings = settings;
    this.identity = identity;
    loop = view.loop;
    timeoutNs = settings.timeout().toNanos();
    callTable = new CallTable(loop, identity, this::onDeadline, this::onTurn);
    places = new RecordPlaceCache(settings.rememberedPlaces());
    connections = new NodeConnections(this);
    mapPoller = new MapPoller(this, identity);
    view.add(this);
  }

  /** For a network of one node. */
  public Session(
      Loop loop, Connector connector, SessionSettings settings, SessionIdentity identity) {
    this(new ClusterView(loop, List.of("the node"), address -> connector), settings, identity);
  }

  /** Makes the first link, with one try of each seed. The callback gets null on success. */
  public void connect(Consumer<@Nullable CallFailure> callback) {
    connections.seed().connect(callback);
  }

  /**
   * Makes a link to each primary of the present map now, rather than at its first call, with one
   * try. The callback gets null on success.
   */
  public void connectToPrimaries(Consumer<@Nullable CallFailure> callback) {
    connectFrom(0, callback);
  }

  /** Starts a call. Its listener runs later, exactly once, by the deadline. */
  public void submit(Call call) {
    if (closed) {
      throw new IllegalStateException("the session is closed");
    }
    long nowNs = loop.nowNs();
    call.begin();
    boolean parks = call.operation == Operation.WATCH && call.argument > 0;
    call.deadlineNs = nowNs + timeoutNs + (parks ? ParkedCalls.intervalNs(this) : 0);
    callTable.pending.add(call, call.deadlineNs);
    if (callTable.order.admit(call)) {
      dispatch(call, nowNs);
    }
    mapPoller.watch();
  }

  /** Starts a part of another call. */
  void submit(Call part, long deadlineNs) {
    part.begin();
    part.deadlineNs = deadlineNs;
    enter(part, loop.nowNs());
  }

  /** Takes back a call that has been out of the call table. */
  void resume(Call call) {
    if (closed) {
      callTable.fail(call, CallFailure.Kind.UNAVAILABLE, CLOSED);
    } else {
      enter(call, loop.nowNs());
    }
  }

  private void enter(Call call, long nowNs) {
    callTable.pending.add(call, call.deadlineNs);
    dispatch(call, nowNs);
    mapPoller.watch();
  }

  /**
   * The ticket of a transaction that begins now: the wall clock in nanoseconds. Any thread may ask.
   */
  public long ticket() {
    return identity.clockOriginNs() + loop.nowNs();
  }

  /** Any thread may ask. */
  public long nowNs() {
    return loop.nowNs();
  }

  public long timeoutNs() {
    return timeoutNs;
  }

  /** Whether no call is pending. */
  public boolean isIdle() {
    return callTable.pending.isEmpty();
  }

  public SessionCounters counters() {
    return callTable.counters;
  }

  /** How the latest link was made. Any thread may ask. */
  public Route route() {
    return requireNonNull(route, "the session has never connected");
  }

  /** The route of each link that it has now. */
  public List<Route> routes() {
    return connections.links().stream().map(link -> link.route).toList();
  }

  /** Fails the calls that are pending. Their listeners must not submit more. */
  public void close() {
    closed = true;
    view.remove(this);
    loop.cancel(retry);
    mapPoller.close();
    connections.all().forEach(NodeConnection::close);
    mappedRegions.clear();
    callTable.failAll(call -> true, CallFailure.Kind.UNAVAILABLE, CLOSED);
  }

  void onLinked(Route route) {
    this.route = route;
    settle(false);
  }

  /** A link has ended. */
  void onUnlinked() {
    mappedRegions.update(view.routes(), connections);
  }

  /** A link has ended, and its peer has another for the calls. */
  void onRailLost() {
    // Deferred, so that no write is sent in the very pass in which it reaches its deadline.
    loop.defer(resettle);
  }

  private void settleIfOpen() {
    if (!closed) {
      settle(false);
    }
  }

  /** The map has changed. */
  void reroute() {
    settle(true);
  }

  /** A node would not take a call, which its link has let go of. */
  void onTurnedAway(Call call, Status status) {
    call.turnedAway = status;
    if (status != Status.INTERRUPTED) {
      onCopyRefused(call);
    }
    long nowNs = loop.nowNs();
    // A write that the node could not keep waiting may never find its key between two reservations.
    boolean waited =
        status == Status.UNLOCKED
            || (status == Status.LOCKED && call.deadlineNs - nowNs < timeoutNs / 2);
    call.flags |= waited && call.operation.isWrite() ? Request.WAITED : 0;
    if (status == Status.UNLOCKED) {
      dispatch(call, nowNs);
    } else {
      pause(call, nowNs);
    }
  }

  /** A node had not logged the write that this one follows. Its link has let go of it. */
  void onEarly(Call write) {
    onCopyRefused(write);
    write.peer = null;
    callTable.order.holdAgain(write);
  }

  private void onCopyRefused(Call call) {
    if (call.sends > 0 && --call.sends == 0) {
      // No copy can take effect any more, so the name is free for another write.
      callTable.writers.release(call);
    }
  }

  private void onTurn(Call call) {
    dispatch(call, loop.nowNs());
  }

  private void connectFrom(int firstShard, Consumer<@Nullable CallFailure> callback) {
    for (int shard = firstShard; shard < Shards.COUNT; shard++) {
      NodeConnection primary = connections.primaryOf(shard);
      if (primary != null && primary.link() == null) {
        int next = shard + 1;
        primary.connect(
            failure -> {
              if (failure == null) {
                connectFrom(next, callback);
              } else {
                callback.accept(failure);
              }
            });
        return;
      }
    }
    callback.accept(null);
  }

  /** Puts every call on the link of its primary, or has it wait for one. */
  private void settle(boolean endPauses) {
    connections.arrange();
    mappedRegions.update(view.routes(), connections);
    List<Call> calls = callTable.pending.toList();
    for (Call call : calls) {
      NodeLink link = call.link;
      if (link != null && !link.peer.equals(connections.primaryOf(call.shard))) {
        link.letGo(call);
        // The old link lives on, and may yet complete a READ or bring a reply.
        callTable.pending.renumber(call);
      }
    }
    connections.all().forEach(NodeConnection::purge);
    long nowNs = loop.nowNs();
    for (Call call : calls) {
      if (call.link == null && !call.held && (endPauses || call.peer != null)) {
        dispatch(call, nowNs);
      }
    }
    mapPoller.watch();
  }

  private void dispatch(Call call, long nowNs) {
    if (call.fetchesValue) {
      TouchingRead.start(this, call);
      return;
    }
    NodeConnection primary = connections.primaryOf(call.shard);
    if (primary == null) {
      pause(call, nowNs);
    } else {
      primary.start(call, nowNs);
    }
  }

  private void pause(Call call, long nowNs) {
    call.peer = null;
    call.pauseNs = Math.max(MIN_PAUSE_NS, Math.min(2 * call.pauseNs, MAX_PAUSE_NS));
    call.retryAtNs = nowNs + call.pauseNs;
    retryBy(call.retryAtNs);
  }

  private void retryBy(long timeNs) {
    if (!retry.isScheduled() || timeNs < retry.deadlineNs()) {
      loop.schedule(retry, timeNs);
    }
  }

  private void retryPaused() {
    long nowNs = loop.nowNs();
    for (Call call : callTable.pending.toList()) {
      if (call.peer != null || call.held) {
        continue;
      }
      if (call.retryAtNs <= nowNs) {
        dispatch(call, nowNs);
        mapPoller.hurry();
      } else {
        // No sooner, so that many calls with times of their own share one pass over the list.
        retryBy(Math.max(call.retryAtNs, nowNs + MIN_PAUSE_NS));
      }
    }
  }

  private void onDeadline(Call call) {
    String why = "no answer within " + settings.timeout().toMillis() + " ms" + explain(call);
    NodeLink link = call.link;
    if (link != null && link.abandon(call)) {
      link.peer.dropSilent(link);
    }
    callTable.fail(call, CallFailure.Kind.UNAVAILABLE, why);
  }

  private String explain(Call call) {
    if (call.held) {
      return "; it was waiting for its thread's earlier calls";
    }
    NodeConnection peer = call.peer;
    if (peer != null && peer.link() == null) {
      return peer.describeSilence();
    }
    if (peer != null && call.link == null) {
      return peer.describeSilence() + ", which has no map of its cluster yet";
    }
    if (call.turnedAway == Status.INDEXING) {
      return "; the primary of shard "
          + call.shard
          + " was still building its index for ranges, and goes on with that; try again, or allow a longer time-out";
    }
    if (call.turnedAway == Status.LOCKED || call.turnedAway == Status.UNLOCKED) {
      return "; a transaction has the key, and has yet to end; see baton cluster status";
    }
    if (call.turnedAway == Status.UNPREPARED) {
      return "; shard "
          + call.unpreparedShard
          + ", which the transaction uses, could not take part; see baton cluster status";
    }
    if (call.turnedAway == Status.TOO_FEW_COPIES) {
      return "; shard "
          + call.shard
          + " has fewer copies in sync than --min-in-sync; start the nodes that are down";
    }
    return peer != null && call.turnedAway == null
        ? peer.describeSilence()
        : "; no node is serving shard " + call.shard + "; see baton cluster status";
  }
}
