package io.batonkv.transport.rdma;

import static java.util.Objects.requireNonNull;

import com.ibm.disni.verbs.IbvWC;
import com.ibm.disni.verbs.RdmaCmEvent.EventType;
import com.ibm.disni.verbs.RdmaCmId;
import com.ibm.disni.verbs.RdmaConnParam;
import io.batonkv.transport.link.AsyncSteps;
import io.batonkv.transport.link.DatagramPath;
import io.batonkv.transport.link.Deferred;
import io.batonkv.transport.link.Endpoints;
import io.batonkv.transport.link.Link;
import io.batonkv.transport.link.OneSided;
import io.batonkv.transport.link.Slice;
import io.batonkv.transport.link.Transfers;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A queue pair as a link. The control thread builds it and passes on its connection events; all the
 * rest runs on its {@link CompletionGroup}'s loop thread.
 *
 * <p>It ends in three steps, so that nothing is freed under the device: the loop stops posting, the
 * control thread destroys the queue pair, and the group takes the memory back.
 */
final class RdmaLink implements Link, Transfers {
  static final String FABRIC = "rdma";
  static final int MESSAGE_BYTES = 2048;
  static final int RECEIVES = 8;

  /** The size of a node's receives on a client's link, which are most of what an idle one costs. */
  static final int LEAN_MESSAGE_BYTES = 1536;

  /** Told on the loop's thread how connecting ended. */
  interface Opening {
    void onOpen(Link link);

    void onFailed(IOException cause);
  }

  private enum State {
    OPEN,
    /** The loop posts no more, but the device and the peer may still touch the link's memory. */
    CLOSING,
    DESTROYED
  }

  /** A message that is still in its receive. */
  private record Arrival(int index, int length) {}

  private final CompletionGroup group;
  private final CmEventThread control;
  private final RdmaCmId id;
  private final String peer;
  private final SendQueue sends;
  private final ReceiveQueue receives;
  private final LinkParameters parameters;
  private final @Nullable RdmaDatagramPath datagrams;
  private final Deferred flush = new Deferred(this::flush);
  private final List<PinnedSlice> heldUntilDestroyed = new ArrayList<>();
  private @Nullable Opening opening;
  private @Nullable Listener listener;

  /** What came before the listener did. A client may hold a link while it asks its other seeds. */
  private @Nullable ArrayDeque<Arrival> early;

  private @Nullable IOException earlyEnd;

  private @Nullable PinnedSlice claimed;
  private boolean claimedInline;
  private boolean awaitingQueueRoom;
  private boolean readingKeys;
  private State state = State.OPEN;

  RdmaLink(
      CompletionGroup group,
      CmEventThread control,
      RdmaCmId id,
      SendQueue sends,
      ReceiveQueue receives,
      LinkParameters parameters,
      @Nullable RdmaDatagramPath datagrams,
      Opening opening)
      throws IOException {
    this.group = group;
    this.control = control;
    this.id = id;
    this.sends = sends;
    this.receives = receives;
    this.parameters = parameters;
    this.datagrams = datagrams;
    this.opening = opening;
    peer = Endpoints.describe(id.getDestination());
    control.handle(
        id,
        (type, unused) -> {
          if (type == EventType.RDMA_CM_EVENT_ESTABLISHED && datagrams != null) {
            datagrams.connect(id);
          }
          group.thread().execute(() -> onConnectionEvent(type));
        });
  }

  /** Control thread: connects or accepts. From here on a failure is the link's own. */
  void connect(AsyncSteps.Step<RdmaConnParam> verb) {
    RdmaConnParam retries = new RdmaConnParam();
    try {
      // Both default to none. Credits keep receives posted, so "not ready" should never be needed.
      retries.setRetry_count((byte) 7);
      retries.setRnr_retry_count((byte) 6);
      verb.run(retries);
    } catch (IOException e) {
      group.thread().execute(() -> fail(e));
    }
  }

  @Override
  public void start(Listener listener) {
    this.listener = listener;
    if (early != null) {
      group.thread().loop().defer(new Deferred(this::deliverEarly));
    }
    IOException cause = earlyEnd;
    if (cause != null) {
      group.thread().loop().defer(new Deferred(() -> report(cause)));
    }
  }

  @Override
  public int messageBytes() {
    return parameters.sendBytes();
  }

  @Override
  public int rail() {
    return parameters.rail();
  }

  @Override
  public int receives() {
    return RECEIVES;
  }

  @Override
  public @Nullable ByteBuffer claim(int bytes) {
    claimedInline = sends.canInline(bytes);
    PinnedSlice slice = null;
    if (hasQueueRoom(true)) {
      slice = claimedInline ? group.inlineScratch() : takeFrom(group.poolFor(bytes));
    }
    claimed = slice;
    if (slice == null) {
      return null;
    }
    slice.length = bytes;
    slice.completion = null;
    return slice.bytes().clear();
  }

  @Override
  public void send() {
    try {
      if (isOpen()) {
        sends.send(requireNonNull(claimed), claimedInline);
      } else if (!claimedInline) {
        release(requireNonNull(claimed));
      }
    } catch (IOException e) {
      fail(e);
    }
  }

  @Override
  public void flush() {
    try {
      if (isOpen()) {
        sends.flush();
      }
    } catch (IOException e) {
      fail(e);
    }
  }

  @Override
  public OneSided oneSided() {
    return this;
  }

  @Override
  public @Nullable DatagramPath datagrams() {
    return datagrams;
  }

  @Override
  public String fabric() {
    return RdmaDialer.NAME;
  }

  @Override
  public String peer() {
    return peer;
  }

  @Override
  public @Nullable PinnedSlice take(int bytes) {
    return hasQueueRoom(false) ? takeFrom(group.poolFor(bytes)) : null;
  }

  @Override
  public @Nullable Slice expose() {
    return isOpen() ? takeFrom(group.exposedPool()) : null;
  }

  @Override
  public void release(Slice slice) {
    PinnedSlice pinned = (PinnedSlice) slice;
    if (state == State.CLOSING) {
      heldUntilDestroyed.add(pinned);
    } else {
      pinned.pool.release(pinned);
    }
  }

  @Override
  public boolean reaches(long offset, int length) {
    RegionKeys region = parameters.region();
    if (region.covers(offset, length)) {
      return true;
    }
    if (!readingKeys && region.lacks(offset)) {
      readKeys(region);
    }
    return false;
  }

  @Override
  public void readRegion(Slice into, int length, long offset, Completion completion, long token) {
    RegionKeys region = parameters.region();
    if (region.covers(offset, length)) {
      read(into, length, region.addressOf(offset), region.keyOf(offset), completion, token);
    } else {
      release(into);
      fail(new ProtocolException("offset " + offset + " is outside the node's region"));
    }
  }

  @Override
  public void read(Slice into, int length, long address, int key, Completion done, long token) {
    sends.read(describe(into, length, address, key, done, token));
    group.thread().loop().defer(flush);
  }

  @Override
  public void write(Slice from, int length, long address, int key, Completion done, long token) {
    try {
      if (!isOpen()) {
        release(from);
      } else {
        sends.write(describe(from, length, address, key, done, token));
      }
    } catch (IOException e) {
      fail(e);
    }
  }

  @Override
  public void close() {
    opening = null;
    listener = null;
    end();
  }

  RdmaCmId id() {
    return id;
  }

  PinnedSlice receiveMemory() {
    return receives.slice();
  }

  long tag() {
    return sends.tag();
  }

  void onCompletion(IbvWC completion) {
    if (completion.getStatus() != VerbsErrors.SUCCESS) {
      // A connection that fails flushes its receives, but only the event that follows says why.
      if (opening == null) {
        fail(VerbsErrors.ofCompletion(completion.getStatus(), parameters.receiveBytes()));
      }
      return;
    }
    // The peer's first message can overtake the connection manager's news of the connection.
    open();
    int index = WorkId.index(completion.getWr_id());
    if (!isOpen()) {
      return;
    }
    if (WorkId.isReceive(completion.getWr_id())) {
      onReceived(index, completion.getByte_len());
    } else {
      onSent(index);
    }
  }

  void onWritable() {
    if (isOpen() && listener != null) {
      listener.onWritable();
    }
  }

  @Override
  public void fail(IOException cause) {
    if (isOpen()) {
      end();
      group.thread().loop().defer(new Deferred(() -> report(cause)));
    }
  }

  /** Gives back every slice that the device or the peer could have been using. */
  void releaseMemory() {
    state = State.DESTROYED;
    heldUntilDestroyed.forEach(this::release);
    heldUntilDestroyed.clear();
    while (sends.outstanding() > 0) {
      PinnedSlice slice = sends.retire();
      if (slice != null) {
        release(slice);
      }
    }
  }

  /**
   * With no slice to be had it does nothing, and the next range that is out of reach tries again.
   */
  private void readKeys(RegionKeys region) {
    int bytes = region.unreadBytes();
    PinnedSlice into = take(bytes);
    if (into != null) {
      readingKeys = true;
      Completion learn =
          (entries, token) -> {
            region.learn(entries.bytes(), 0, bytes);
            readingKeys = false;
            release(entries);
          };
      read(into, bytes, region.unreadAddress(), region.tableKey, learn, 0);
    }
  }

  private boolean isOpen() {
    return state == State.OPEN;
  }

  /** A link outlives a bond's failover if its port does. If not, its work requests fail. */
  private void onConnectionEvent(EventType type) {
    if (type == EventType.RDMA_CM_EVENT_ESTABLISHED) {
      open();
    } else if (type != EventType.RDMA_CM_EVENT_TIMEWAIT_EXIT
        && type != EventType.RDMA_CM_EVENT_ADDR_CHANGE) {
      fail(VerbsErrors.ofEvent(type, peer));
    }
  }

  private void open() {
    Opening waiting = opening;
    if (waiting != null && isOpen()) {
      opening = null;
      waiting.onOpen(this);
    }
  }

  private void onReceived(int index, int length) {
    if (listener == null && early == null) {
      early = new ArrayDeque<>();
    }
    if (early != null) {
      early.add(new Arrival(index, length));
    } else {
      deliver(index, length);
    }
  }

  private void deliverEarly() {
    ArrayDeque<Arrival> arrivals = requireNonNull(early);
    early = null;
    while (isOpen() && !arrivals.isEmpty()) {
      Arrival next = arrivals.remove();
      deliver(next.index, next.length);
    }
  }

  private void deliver(int index, int length) {
    requireNonNull(listener).onMessage(receives.slice().bytes(), receives.offsetOf(index), length);
    try {
      if (isOpen()) {
        receives.post(group.requests(), index, 1);
      }
    } catch (IOException e) {
      fail(e);
    }
  }

  private void onSent(int index) {
    for (int left = sends.completedBy(index); left > 0 && isOpen(); left--) {
      PinnedSlice slice = sends.retire();
      if (slice != null && slice.completion != null) {
        slice.completion.onComplete(slice, slice.token);
      } else if (slice != null) {
        release(slice);
      }
    }
    if (awaitingQueueRoom) {
      awaitingQueueRoom = false;
      onWritable();
    }
  }

  private boolean hasQueueRoom(boolean forMessage) {
    boolean room = sends.hasRoom(forMessage);
    awaitingQueueRoom |= !room;
    return room && isOpen();
  }

  private @Nullable PinnedSlice takeFrom(SlicePool pool) {
    try {
      PinnedSlice slice = pool.take(this);
      if (slice == null) {
        pool.await(this);
      }
      return slice;
    } catch (IOException e) {
      fail(e);
      return null;
    }
  }

  private static PinnedSlice describe(
      Slice slice, int length, long address, int key, Completion completion, long token) {
    PinnedSlice pinned = (PinnedSlice) slice;
    pinned.length = length;
    pinned.remoteAddress = address;
    pinned.remoteKey = key;
    pinned.completion = completion;
    pinned.token = token;
    return pinned;
  }

  private void end() {
    if (isOpen()) {
      state = State.CLOSING;
      group.stopWaiting(this);
      control.execute(
          () -> {
            control.destroy(id);
            group.thread().execute(() -> group.onDestroyed(this));
          });
      if (datagrams != null) {
        datagrams.close();
      }
    }
  }

  private void report(IOException cause) {
    if (opening != null) {
      opening.onFailed(cause);
    } else if (listener != null) {
      listener.onClosed(cause);
    } else {
      earlyEnd = cause;
    }
  }
}
