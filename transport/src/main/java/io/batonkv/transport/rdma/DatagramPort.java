package io.batonkv.transport.rdma;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import com.ibm.disni.verbs.IbvWC;
import com.ibm.disni.verbs.RdmaCmId;
import io.batonkv.transport.link.Deferred;
import io.batonkv.transport.link.LogThrottle;
import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.LoopThread;
import io.batonkv.transport.link.Poller;
import io.batonkv.transport.link.Timer;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.security.SecureRandom;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The unconnected queue pair that carries the datagrams of one loop's links on one local address.
 * The control thread makes, grows, resets and destroys it, and the loop does the rest. Nothing that
 * goes wrong here ends a link.
 *
 * <pre>
 *                0                40     44
 *  a receive:    | routing header | path | datagram ...
 *  a send:                        | path | datagram ...
 * </pre>
 *
 * <p>The path is the number that the receiver gave out in the handshake. The routing header is
 * never read, because its sender can put anything there.
 */
final class DatagramPort implements Poller {
  static final int PATH_BYTES = 4;

  /** That of RoCE on plain Ethernet. More would only make every slot larger. */
  static final int MAX_MTU = 1024;

  private static final Logger LOG = LoggerFactory.getLogger(DatagramPort.class);
  private static final LogThrottle WARNINGS = new LogThrottle(LOG, 2);
  private static final SecureRandom RANDOM = new SecureRandom();

  private static final int HEADER_BYTES = 40;

  /** Room for the header and a datagram, in whole cache lines. */
  private static final int SLOT_BYTES = 64 + MAX_MTU;

  private static final int LARGEST_MTU = 4096;

  /** Receives that are posted beyond one for each path, to stand in for a batch being handled. */
  private static final int SPARE = CompletionQueue.BATCH;

  private static final int GROWTH = 64;
  private static final int SLAB_BYTES = 2 * GROWTH * SLOT_BYTES;

  // A queue pair's depth is fixed, and even the smallest serves a client of a large cluster.
  private static final int MIN_DEPTH = 512;
  private static final int MAX_DEPTH = 16_383;

  /** About what a driver pins for one send, one receive and their completions. */
  private static final int BYTES_PER_DEPTH = 512;

  private static final int INLINE_STEP = 32;
  private static final long RESET_RETRY_NS = MILLISECONDS.toNanos(100);

  private enum State {
    READY,
    /** A work request has failed, which stops the queue pair until the control thread resets it. */
    RESETTING,
    CLOSED
  }

  private record AfterSend(long send, Runnable task) {}

  final Device device;
  final long queuePair;
  final AddressHandles handles;

  private final CmEventThread control;
  private final LoopThread thread;
  private final int depth;

  private final int attachment;
  private final int queuePairNumber;

  /** A key with its top bit set is for the kernel alone. */
  private final int queueKey = RANDOM.nextInt() >>> 1;

  private final AtomicInteger lastPath = new AtomicInteger(RANDOM.nextInt());
  private final CompletionQueue completions;

  // Only the loop uses these.
  final DatagramPathTable paths;
  private final DatagramQueues queues;
  private final ArrayDeque<AfterSend> waiting = new ArrayDeque<>();
  private final Deferred flush = new Deferred(this::flush);
  private final Timer resetAgain = new Timer(this::requestReset);
  private State state = State.READY;
  private long busyNs;

  // Only the control thread uses these.
  private final SlicePool slots;
  private final SlicePool overflow;
  private int pinnedReceives;
  private int joined;
  private boolean polled;
  private boolean destroyed;

  /**
   * Control thread.
   *
   * @param id bound to the port's address
   * @param links how many it should be able to serve; more than that may lose datagrams
   */
  DatagramPort(CmEventThread control, LoopThread thread, Device device, RdmaCmId id, int links)
      throws IOException {
    this.control = control;
    this.thread = thread;
    this.device = device;
    long bound = DisniInternals.handleOf(id);
    int wanted = Math.max(MIN_DEPTH, Math.min(links, MAX_DEPTH - SPARE) + SPARE);
    depth = Math.min(wanted, DatagramVerbs.maxDepth(bound));

    attachment = DatagramVerbs.attachmentOf(bound);
    paths = new DatagramPathTable(depth);
    slots = new SlicePool(device, SLOT_BYTES, 2 * depth, Device.LOCAL, SLAB_BYTES);
    overflow = new SlicePool(device, LARGEST_MTU, 1, Device.LOCAL);
    long domain = DisniInternals.handleOf(device.domain());
    handles = new AddressHandles(domain, control, task -> thread.execute(() -> afterSends(task)));

    LockedMemory.requireRoomForDatagrams((long) depth * BYTES_PER_DEPTH + SLAB_BYTES);
    completions = new CompletionQueue(device, 2 * depth, thread);
    long made = 0;
    try {
      // A device's inline limit cannot be asked for, only found by being refused.
      int inlineBytes = SendQueue.INLINE_BYTES;
      while ((made = tryQueuePair(domain, inlineBytes)) == 0) {
        inlineBytes -= INLINE_STEP;
      }
      DatagramVerbs.reset(made, attachment, queueKey);
      queuePairNumber = DisniInternals.dispatcher()._getQpNum(made);
      // Last, because only the device's end unpins memory.
      List<PinnedSlice> first = pinSlots();
      queues = new DatagramQueues(made, depth, inlineBytes, overflow.takeOrFail());
      queues.addSlots(first);
      queues.postReceivesFrom(0);
    } catch (IOException e) {
      if (made != 0) {
        DatagramVerbs.destroyQueuePair(made);
      }
      completions.stop();
      completions.destroy();
      throw e;
    }
    queuePair = made;
  }

  /** Any thread: the address of a new path. Its number comes round again after four billion. */
  DatagramAddress newAddress(int mtu) {
    int usable = Math.max(DatagramAddress.MIN_MTU, Math.min(mtu, MAX_MTU));
    return new DatagramAddress(queuePairNumber, queueKey, lastPath.incrementAndGet(), usable);
  }

  /** Control thread: makes room for the path of the id's link. Null if the link has failed. */
  AddressHandles.@Nullable Destination join(RdmaCmId id) {
    byte[] route;
    try {
      route = DatagramVerbs.routeOf(DisniInternals.handleOf(id));
    } catch (IOException e) {
      LOG.debug("a link ended before its datagrams had a route", e);
      return null;
    }
    if (!polled) {
      polled = true;
      thread.execute(() -> thread.add(this));
    }
    if (pinnedReceives < Math.min(++joined + SPARE, depth)) {
      grow();
    }
    return handles.acquire(route);
  }

  /** Control thread. The slots stay, for the next path. */
  void leave(AddressHandles.Destination destination) {
    joined--;
    handles.release(destination);
  }

  @Nullable ByteBuffer claim(DatagramAddress to, int bytes) {
    if (state != State.READY || !queues.hasRoom()) {
      return null;
    }
    PinnedSlice slot = queues.nextSlot();
    slot.length = PATH_BYTES + bytes;
    return slot.bytes().clear().putInt(to.path());
  }

  void send(long handle, DatagramAddress to) {
    assert state == State.READY;
    try {
      queues.send(handle, to);
      thread.loop().defer(flush);
    } catch (IOException e) {
      fail(e);
    }
  }

  void refresh(AddressHandles.Destination destination) {
    if (state != State.CLOSED) {
      handles.refresh(destination, thread.loop().nowNs());
    }
  }

  /** Runs a task on the control thread, once the device is done with all that has been sent. */
  void afterSends(Runnable task) {
    if (state != State.CLOSED) {
      waiting.add(new AfterSend(queues.sent(), task));
      onSent(queues.completed());
    }
  }

  long busyNs() {
    return busyNs;
  }

  @Override
  public int poll() {
    try {
      return state == State.READY ? takeCompletions() + deliverArrivals() : 0;
    } catch (IOException e) {
      fail(e);
      return 1;
    }
  }

  @Override
  public void beforeSleep() {
    try {
      completions.arm();
    } catch (IOException e) {
      fail(e);
    }
  }

  /** Control thread: returns once the loop posts and polls no more. */
  void stop() {
    completions.stop();
    thread.await(
        () -> {
          thread.remove(this);
          thread.loop().cancel(resetAgain);
          state = State.CLOSED;
        });
  }

  /** Control thread: follows {@link #stop}. */
  void destroy() throws IOException {
    destroyed = true;
    DatagramVerbs.destroyQueuePair(queuePair);
    handles.close();
    completions.destroy();
  }

  /** Follows the device's close. No slot is lent for longer than a call, so none is in use. */
  void freeMemory() {
    slots.freeSlabs();
    overflow.freeSlabs();
    queues.free();
  }

  private int takeCompletions() throws IOException {
    int count = completions.poll();
    for (int i = 0; i < count; i++) {
      IbvWC completion = completions.get(i);
      long id = completion.getWr_id();
      if (completion.getStatus() != VerbsErrors.SUCCESS) {
        throw new IOException("a work request failed with status " + completion.getStatus());
      } else if (DatagramQueues.isReceive(id)) {
        queues.onReceived(id, completion.getByte_len());
      } else {
        onSent(id);
      }
    }
    return count;
  }

  private int deliverArrivals() throws IOException {
    if (!queues.hasArrival()) {
      return 0;
    }
    Loop loop = thread.loop();
    long beganNs = loop.nowNs();
    int count = 0;
    for (; count < CompletionQueue.BATCH && state == State.READY && queues.hasArrival(); count++) {
      deliver(queues.takeArrival());
    }
    flush();
    busyNs += loop.nowNs() - beganNs;
    return count;
  }

  private void deliver(PinnedSlice slot) throws IOException {
    int offset = HEADER_BYTES + PATH_BYTES;
    RdmaDatagramPath path =
        slot.length < offset ? null : paths.find(slot.bytes().getInt(HEADER_BYTES));
    if (path != null) {
      path.deliver(slot.bytes(), offset, slot.length - offset);
    }
    if (state == State.READY) {
      queues.receiveAgain(slot);
    }
  }

  private void onSent(long id) {
    queues.onSent(id);
    while (!waiting.isEmpty() && waiting.getFirst().send() <= queues.completed()) {
      control.execute(waiting.removeFirst().task());
    }
  }

  private void flush() {
    try {
      if (state == State.READY) {
        queues.flush();
      }
    } catch (IOException e) {
      fail(e);
    }
  }

  private long tryQueuePair(long domain, int inlineBytes) throws IOException {
    try {
      long queue = DisniInternals.handleOf(completions.verbs());
      return DatagramVerbs.createQueuePair(domain, queue, depth, inlineBytes);
    } catch (IOException e) {
      if (inlineBytes == 0) {
        throw e;
      }
      return 0;
    }
  }

  private List<PinnedSlice> pinSlots() throws IOException {
    int more = Math.min(GROWTH, depth - pinnedReceives);
    List<PinnedSlice> pinned = new ArrayList<>();
    while (pinned.size() < 2 * more) {
      pinned.add(slots.takeOrFail());
    }
    pinnedReceives += more;
    return pinned;
  }

  private void grow() {
    try {
      LockedMemory.requireRoomForDatagrams(SLAB_BYTES);
      List<PinnedSlice> more = pinSlots();
      thread.execute(() -> onGrown(more));
    } catch (IOException e) {
      WARNINGS.warn(System.nanoTime(), "datagrams may be lost under load: " + e.getMessage());
    }
  }

  private void onGrown(List<PinnedSlice> more) {
    int first = queues.receives();
    queues.addSlots(more);
    try {
      if (state == State.READY) {
        queues.postReceivesFrom(first);
      }
    } catch (IOException e) {
      fail(e);
    }
  }

  private void fail(IOException cause) {
    if (state == State.READY) {
      state = State.RESETTING;
      WARNINGS.warn(System.nanoTime(), "resetting a port for datagrams: " + cause.getMessage());
      requestReset();
    }
  }

  private void requestReset() {
    control.execute(
        () -> {
          try {
            if (!destroyed) {
              DatagramVerbs.reset(queuePair, attachment, queueKey);
              thread.execute(this::onReset);
            }
          } catch (IOException e) {
            thread.execute(() -> onResetFailed(e));
          }
        });
  }

  private void onReset() {
    try {
      if (state == State.RESETTING) {
        while (completions.poll() > 0) {
          // These belong to work requests from before the reset.
        }
        queues.onReset();
        onSent(queues.sent());
        queues.postReceivesFrom(0);
        state = State.READY;
      }
    } catch (IOException e) {
      onResetFailed(e);
    }
  }

  /** Most likely the device is going away, and the port will be closed before it tries again. */
  private void onResetFailed(IOException cause) {
    LOG.debug("a port for datagrams could not be reset", cause);
    if (state == State.RESETTING) {
      thread.loop().schedule(resetAgain, thread.loop().nowNs() + RESET_RETRY_NS);
    }
  }
}
