package io.batonkv.client.internal;

import static java.util.Objects.requireNonNull;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.Greeting;
import io.batonkv.protocol.region.Bucket;
import io.batonkv.protocol.region.RegionLayout;
import io.batonkv.protocol.wire.Item;
import io.batonkv.protocol.wire.Limits;
import io.batonkv.protocol.wire.Operation;
import io.batonkv.protocol.wire.Reply;
import io.batonkv.protocol.wire.Request;
import io.batonkv.protocol.wire.Status;
import io.batonkv.transport.connect.Connection;
import io.batonkv.transport.connect.Route;
import io.batonkv.transport.link.Deferred;
import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.OneSided;
import io.batonkv.transport.link.RegionMapping;
import io.batonkv.transport.link.Slice;
import io.batonkv.transport.rpc.Channel;
import io.batonkv.transport.rpc.DatagramChannel;
import io.batonkv.transport.schedule.DatagramPacer;
import io.batonkv.transport.schedule.Gate;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/**
 * The calls on one link, for as long as that link lasts. Each is a series of posts, READs or a
 * request, and waits in one queue whenever the gate is shut, the link pushes back, or a write at
 * its head finds too many in flight. While the node asks for datagrams, small calls go to {@link
 * DatagramCalls} instead.
 */
final class NodeLink implements Channel.Handler, OneSided.Completion {
  /**
   * Bounds the writers that a node must remember. By link, so that a dead node holds up no other.
   */
  static final int MAX_WRITES = 1024;

  final NodeConnection peer;
  final Greeting greeting;
  final Route route;
  final int rail;
  final RailDemand demand;
  final MappedRegions.@Nullable Mapped mapped;
  private final Session session;
  private final ClusterView view;
  private final Loop loop;
  private final CallTable callTable;
  private final ArrayDeque<Call> queue = new ArrayDeque<>();

  /** The gate is not told of these, since it would take them for a slow node. */
  private @Nullable ParkedCalls parked;

  private final LeaseRenewal renewal;
  private final RegionLayout layout;
  private final RegionReader reader;
  private final @Nullable OneSided oneSided;
  private final Channel channel;
  private final Gate gate;
  private final Deferred drain = new Deferred(this::onWritable);
  private final long provenByNs;
  private final RequestWriter requests;
  private final @Nullable DatagramCalls datagrams;

  /** Counts replies and completed READs: the signs that the link is alive. */
  private long heard;

  private long mapDueNs = Loop.NEVER;

  private int writesPosted;
  private boolean writeWaits;
  private boolean closed;

  NodeLink(Session session, NodeConnection peer, Connection connection, Greeting greeting) {
    this.session = session;
    this.peer = peer;
    this.greeting = greeting;
    route = connection.route();
    rail = connection.link().rail();
    view = session.view;
    loop = view.loop;
    callTable = session.callTable;
    provenByNs = loop.nowNs() + session.timeoutNs;

    oneSided = connection.link().oneSided();
    layout = view.layoutOf(greeting);
    RegionMapping mapping = oneSided == null ? null : oneSided.mapped();
    reader = new RegionReader(mapping == null ? session.places : RecordPlaceCache.NONE);
    channel = Channel.calling(loop, connection.link(), this);
    requests = new RequestWriter(session, channel);
    renewal = new LeaseRenewal(loop, requests, layout);
    mapped =
        mapping == null
            ? null
            : new MappedRegions.Mapped(mapping, layout, renewal.lease, renewal.reads);
    demand = new RailDemand(this, requests);
    gate = session.settings.gates().open(loop, channel, this::onGateChanged);
    DatagramChannel path = channel.datagrams();
    DatagramPacer pacer = gate.pacer();
    datagrams =
        path == null || pacer == null ? null : new DatagramCalls(this, loop, path, pacer, requests);
  }

  void start(Call call, long nowNs) {
    call.link = this;
    call.heardBefore = heard;
    call.linkedAtNs = nowNs;
    call.needsConnection = false;
    demand.onStarted(call);
    if (!goesByDatagram(call, nowNs)) {
      startOnConnection(call, nowNs);
    }
  }

  private boolean goesByDatagram(Call call, long nowNs) {
    return datagrams != null && datagrams.offer(call, nowNs);
  }

  private void startOnConnection(Call call, long nowNs) {
    demand.reportIfDue(nowNs);
    if (call.operation == Operation.GET && oneSided != null && !call.striped) {
      reader.begin(call, layout);
    } else {
      call.step = Call.Step.RPC;
    }
    // The gate is asked even behind a queue, because it needs to know how long that is.
    if (!gate.admits(nowNs, queue.size() + 1) || !queue.isEmpty() || !post(call, nowNs)) {
      if (call.stage == 0) {
        queue.addLast(call);
      } else {
        // The node holds its value meanwhile, and later stripes need that room.
        queue.addFirst(call);
      }
    }
  }

  /** Takes back a call from {@link DatagramCalls}, whether or not that has sent it. */
  void useConnection(Call call, long nowNs) {
    unpost(call);
    startOnConnection(call, nowNs);
  }

  /** A call's request is on its way, by either path. */
  void notePosted(Call call) {
    call.posted = true;
    call.step = Call.Step.RPC;
    writesPosted += call.operation.isWrite() ? 1 : 0;
  }

  /** The call with this id, if this link has it. */
  @Nullable Call pending(long id) {
    Call call = callTable.pending.get(id);
    return call != null && equals(call.link) ? call : null;
  }

  void onDatagramReply(Call call, ByteBuffer buffer, int offset, int length)
      throws ProtocolException {
    heard++;
    Status status = Reply.status(buffer, offset, length);
    if (status == Status.USE_CONNECTION || status == Status.REPLY_TOO_LARGE) {
      call.sends -= call.operation.isWrite() ? 1 : 0;
      call.needsConnection = true;
      useConnection(call, loop.nowNs());
    } else {
      callTable.counters.datagramCalls++;
      onReply(call, status, buffer, offset, length);
    }
  }

  /** Goes ahead of the calls, and needs no turn. Returns false if the node still owes a map. */
  boolean askForMap(long nowNs) {
    if (mapDueNs != Loop.NEVER) {
      return false;
    }
    mapDueNs = nowNs + session.timeoutNs;
    requests.askForMap();
    return true;
  }

  boolean hasOwedMapTooLong(long nowNs) {
    return nowNs >= mapDueNs;
  }

  /**
   * Lets go of a call that has reached its deadline. Returns whether it was posted, and the link
   * then stayed silent.
   */
  boolean abandon(Call call) {
    boolean posted = call.posted;
    if (!posted) {
      queue.remove(call);
      if (datagrams != null) {
        datagrams.dequeue(call);
      }
    }
    letGo(call);
    // A call that came from another link, or from before this one, may have had only a moment.
    long nowNs = loop.nowNs();
    return posted
        && call.heardBefore == heard
        && nowNs >= provenByNs
        && nowNs - call.linkedAtNs >= session.timeoutNs / 2;
  }

  /** One that was not posted stays in the queue until {@link #purge}. */
  void letGo(Call call) {
    unpost(call);
    call.link = null;
    demand.onLetGo(call);
  }

  void purge() {
    queue.removeIf(call -> call.link == null);
    if (datagrams != null) {
      datagrams.purge();
    }
  }

  /** Its calls then wait for the peer's next link. */
  void close() {
    closed = true;
    for (Call call : callTable.pending.toList()) {
      if (equals(call.link)) {
        letGo(call);
      }
    }
    queue.clear();
    renewal.close();
    if (datagrams != null) {
      datagrams.close();
    }
    if (parked != null) {
      parked.close();
    }
    gate.close();
    channel.close();
  }

  @Override
  public void onWritable() {
    long nowNs = loop.nowNs();
    while (!queue.isEmpty()
        && (goesByDatagram(queue.getFirst(), nowNs)
            || (gate.admits(nowNs, queue.size()) && post(queue.getFirst(), nowNs)))) {
      queue.removeFirst();
    }
  }

  private void onGateChanged() {
    if (datagrams != null) {
      datagrams.onGateChanged();
    }
    if (!queue.isEmpty()) {
      onWritable();
    }
  }

  @Override
  public void onClosed(IOException cause) {
    peer.onLinkLost(this, cause);
  }

  @Override
  public void onComplete(Slice slice, long id) {
    heard++;
    callTable.counters.reads++;
    Call call = pending(id);
    if (call != null) {
      onRead(call, slice.bytes());
    }
    requireNonNull(oneSided).release(slice);
    onPostDone(Gate.Post.READ);
  }

  @Override
  public boolean onFrame(long id, ByteBuffer buffer, int offset, int length)
      throws ProtocolException {
    heard++;
    Status status = Reply.status(buffer, offset, length);
    int payload = offset + Reply.HEADER_BYTES;
    int payloadBytes = length - Reply.HEADER_BYTES;
    long number = Reply.number(buffer, offset);
    if (id == RequestWriter.LEASE_ID) {
      noteMapVersion(renewal.onGrant(number, buffer, payload, payloadBytes));
      return true;
    }
    if (id == RequestWriter.MAP_ID) {
      onMap(number, buffer.slice(payload, payloadBytes));
      return true;
    }
    if (id == RequestWriter.RAILS_ID) {
      demand.onAdvice(buffer, payload, payloadBytes);
      return true;
    }
    Call call = callTable.pending.get(id);
    boolean gated =
        (call != null && !call.operation.awaitsChanges()) || parked == null || !parked.remove(id);
    if (call != null) {
      onReply(call, status, buffer, offset, length);
    }
    if (gated) {
      onPostDone(Gate.Post.REQUEST);
    }
    return true;
  }

  private void onReply(Call call, Status status, ByteBuffer buffer, int offset, int length)
      throws ProtocolException {
    int payload = offset + Reply.HEADER_BYTES;
    int payloadBytes = length - Reply.HEADER_BYTES;
    long number = Reply.number(buffer, offset);
    checkReply(call, status);
    switch (status) {
      case REPLY_TOO_LARGE -> {
        call.flags |= Request.LARGE_REPLY;
        proceed(call, loop.nowNs());
      }
      case FORGOTTEN -> onForgotten(call, number);
      case STRIPED -> onStriped(call, number, buffer, payload, payloadBytes);
      case UNSTAGED -> onUnstaged(call);
      case EARLY -> {
        letGo(call);
        session.onEarly(call);
      }
      case MOVED, INTERRUPTED, TOO_FEW_COPIES -> {
        letGo(call);
        session.onTurnedAway(call, status);
        noteMapVersion(number);
      }
      case INDEXING, LOCKED, UNLOCKED, UNPREPARED -> {
        letGo(call);
        call.unpreparedShard = (int) number;
        session.onTurnedAway(call, status);
      }
      case EXPIRING -> onExpiring(call, number, buffer, payload, payloadBytes);
      default -> {
        demand.onAnswered(call, payloadBytes);
        letGo(call);
        callTable.answer(call, status, number, 0, buffer, payload, payloadBytes);
      }
    }
  }

  private void checkReply(Call call, Status status) throws ProtocolException {
    boolean possible =
        switch (status) {
          case REPLY_TOO_LARGE ->
              !call.operation.isWrite() && (call.flags & Request.LARGE_REPLY) == 0;
          case FORGOTTEN -> call.operation.isWrite();
          case EARLY -> call.queue != null && call.operation.isWrite();
          case EXPIRING -> call.isGet();
          case STRIPED -> call.isGet() && !call.striped && peer.railLinks() != null;
          case UNSTAGED -> call.operation == Operation.PUT && call.striped;
          case INDEXING -> call.operation == Operation.RANGE;
          case USE_CONNECTION -> false;
          default -> true;
        };
    if (!possible || !equals(call.link) || !call.posted || call.step != Call.Step.RPC) {
      throw new ProtocolException("an unasked-for reply of " + status + " to a " + call.operation);
    }
  }

  private void onExpiring(Call call, long version, ByteBuffer buffer, int offset, int length)
      throws ProtocolException {
    int valueBytes = length - Reply.EXPIRY_BYTES;
    if (valueBytes < 0) {
      throw new ProtocolException("a value with an expiry in " + length + " bytes");
    }
    long expiresAtMs = buffer.getLong(offset + valueBytes);
    demand.onAnswered(call, valueBytes);
    letGo(call);
    callTable.answer(call, Status.OK, version, expiresAtMs, buffer, offset, valueBytes);
  }

  private void onStriped(Call call, long version, ByteBuffer buffer, int offset, int length)
      throws ProtocolException {
    int valueBytes = length == Reply.STRIPED_BYTES ? buffer.getInt(offset) : 0;
    if (valueBytes <= 0 || valueBytes > Limits.MAX_VALUE_BYTES) {
      throw new ProtocolException("a striped value of " + valueBytes + " bytes");
    }
    RailLinks railLinks = requireNonNull(peer.railLinks());
    railLinks.noteValue(valueBytes);
    letGo(call);
    Striping.get(
        session, call, railLinks, version, buffer.getLong(offset + Integer.BYTES), valueBytes);
  }

  private void onUnstaged(Call call) {
    RailLinks railLinks = peer.railLinks();
    if (railLinks != null) {
      railLinks.onUnstaged(loop.nowNs());
    }
    call.sends--;
    unpost(call);
    proceed(call, loop.nowNs());
  }

  private void onMap(long version, ByteBuffer bytes) throws ProtocolException {
    if (mapDueNs == Loop.NEVER) {
      throw new ProtocolException("an unasked-for map");
    }
    mapDueNs = Loop.NEVER;
    if (parked != null) {
      parked.onAlive(heard);
    }
    view.offer(version, bytes);
  }

  private void noteMapVersion(long version) {
    if (version > ClusterMap.FIRST_VERSION && mapDueNs == Loop.NEVER && view.startFetch(version)) {
      askForMap(loop.nowNs());
    }
  }

  private void onForgotten(Call call, long mark) {
    long nowNs = loop.nowNs();
    boolean skipped = callTable.writers.skipPast(mark, nowNs);
    // If the only copy was refused, this is a write that nobody has seen.
    boolean unseen = --call.sends == 0;
    if (unseen && skipped) {
      unpost(call);
      proceed(call, nowNs);
      return;
    }
    letGo(call);
    callTable.fail(
        call,
        CallFailure.Kind.UNAVAILABLE,
        unseen
            ? "the node takes no write with a sequence up to " + mark + ", and none is left"
            : "the write was sent again, and the node no longer remembers that far back");
  }

  private void unpost(Call call) {
    if (call.posted && call.operation.isWrite()) {
      assert writesPosted > 0 : "more writes ended than were posted";
      writesPosted--;
    }
    call.posted = false;
    if (call.inDatagram) {
      requireNonNull(datagrams).forget(call);
    }
    if (writeWaits) {
      writeWaits = false;
      // Deferred, so that no write is sent in the very pass in which it reaches its deadline.
      loop.defer(drain);
    }
  }

  private void onPostDone(Gate.Post post) {
    // A listener may have closed the session.
    if (!closed) {
      gate.onDone(post);
    }
  }

  private void onRead(Call call, ByteBuffer copy) {
    long nowNs = loop.nowNs();
    RegionReader.Verdict verdict =
        reader.judge(call, copy, layout, renewal.lease, view.routes().epochOf(call.shard), nowNs);
    if (verdict == RegionReader.Verdict.CONTINUE) {
      if (RegionReader.hasGivenUp(call)) {
        renewal.lease.expedite();
      }
      proceed(call, nowNs);
      return;
    }
    demand.onAnswered(call, Math.max(0, call.placeBytes - Bucket.MAX_BYTES));
    letGo(call);
    if (verdict == RegionReader.Verdict.FOUND) {
      renewal.onHit(call.keyHash);
      Item item = reader.item();
      callTable.answer(
          call,
          Status.OK,
          item.version(),
          renewal.lease.toWallMs(item.expiresAtMs()),
          copy,
          item.valueOffset(),
          item.valueLength());
    } else {
      renewal.onMiss();
      callTable.answer(call, Status.ABSENT, reader.absence(), 0, copy, 0, 0);
    }
  }

  /**
   * A call that is under way goes at once if the link has room, and otherwise first in the queue.
   */
  private void proceed(Call call, long nowNs) {
    if (!post(call, nowNs)) {
      queue.addFirst(call);
    }
  }

  private boolean post(Call call, long nowNs) {
    call.posted = tryPost(call, nowNs);
    if (call.posted && call.operation.awaitsChanges()) {
      parked = parked != null ? parked : new ParkedCalls(session, this);
      parked.add(call);
    } else if (call.posted) {
      gate.onPosted(call.step == Call.Step.RPC ? Gate.Post.REQUEST : Gate.Post.READ, nowNs);
    }
    return call.posted;
  }

  private boolean tryPost(Call call, long nowNs) {
    if (call.operation == Operation.GET && oneSided != null) {
      renewal.renewIfDue(nowNs);
      if (call.step != Call.Step.RPC
          && renewal.lease.isHeld(nowNs)
          && oneSided.reaches(call.place, call.placeBytes)) {
        return postRead(call, oneSided);
      }
    }
    return postRequest(call, nowNs);
  }

  private boolean postRead(Call call, OneSided oneSided) {
    Slice slice = oneSided.take(call.placeBytes);
    if (slice == null) {
      return false;
    }
    callTable.counters.readBytes += call.placeBytes;
    oneSided.readRegion(slice, call.placeBytes, call.place, this, call.id());

    return true;
  }

  private boolean postRequest(Call call, long nowNs) {
    if (channel.isFull()) {
      return false;
    }
    if (call.operation.isWrite() && writesPosted >= MAX_WRITES) {
      writeWaits = true;
      return false;
    }
    try {
      requests.send(call, peer.railLinks(), nowNs);
    } catch (OutOfMemoryError e) {
      // Nothing was written. The call fails later, since no listener may run in here.
      long id = call.id();
      loop.defer(new Deferred(() -> failForMemory(id)));
      return false;
    }
    notePosted(call);

    return true;
  }

  private void failForMemory(long id) {
    Call call = pending(id);
    if (call != null && !call.posted) {
      abandon(call);
      loop.defer(drain);
      callTable.fail(
          call,
          CallFailure.Kind.UNAVAILABLE,
          "there is no memory for the request; raise the JVM's -Xmx");
    }
  }
}
