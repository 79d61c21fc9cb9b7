package io.batonkv.server.serve;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.batonkv.protocol.access.Rights;
import io.batonkv.protocol.access.Role;
import io.batonkv.protocol.wire.Operation;
import io.batonkv.protocol.wire.ReadReport;
import io.batonkv.protocol.wire.Request;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.server.engine.ReplyTarget;
import io.batonkv.server.engine.Scanner;
import io.batonkv.server.engine.Store;
import io.batonkv.server.engine.WorkerCounters;
import io.batonkv.server.engine.WorkerState;
import io.batonkv.server.resp.RespHost;
import io.batonkv.server.stats.ClientUsage;
import io.batonkv.server.stats.NodeStats;
import io.batonkv.server.stats.RequestMeter;
import io.batonkv.transport.link.BufferPool;
import io.batonkv.transport.link.Deferred;
import io.batonkv.transport.link.Link;
import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.Poller;
import io.batonkv.transport.schedule.Window;
import java.lang.invoke.VarHandle;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.List;
import java.util.Queue;
import org.agrona.concurrent.ManyToOneConcurrentArrayQueue;
import org.jspecify.annotations.Nullable;

/** Serves the links of one loop, and the requests that other workers pass it for its shards. */
public final class Worker implements Poller {
  private static final int FORWARDED_REQUESTS = 1024;
  private static final int BATCH = 256;
  private static final long MAX_CLOCK_LEAD_MS = Duration.ofDays(10 * 365).toMillis();
  private static final ByteBuffer EMPTY = ByteBuffer.allocate(0);

  private final Loop loop;
  private final Store store;
  private final RequestMeter meter;
  private final WaitQueue storeWaiters;
  private final WaitQueue forwardWaiters;
  private final PrefetchBatch prefetch;
  private final WorkerCounters counters;
  private final List<Worker> allWorkers;
  private final Runnable wake;
  private final WorkerLimits limits;
  private final IdleWatch idleWatch;
  private final LinkClosures closures;
  private final Request request = new Request();
  private final ArrayDeque<ForwardedRequest> spareForwards = new ArrayDeque<>();

  /** Can hold every forwarded request of every worker, so an offer never fails. */
  private final Queue<ForwardedRequest> inbox;

  /** By worker: wakes it once at the end of this pass, however many requests it was passed. */
  private final Deferred[] wakeUps;

  // The requests that have been taken from the inbox together, and the hashes of their keys.
  private final ForwardedRequest[] arrived = new ForwardedRequest[PrefetchBatch.MAX_KEYS];
  private final long[] arrivedHashes = new long[PrefetchBatch.MAX_KEYS];

  /**
   * @param allWorkers all {@code workers} of them, in order; the caller fills it before any link is
   *     served
   * @param wake ends the sleep of the loop's thread, from any other
   */
  public Worker(
      Loop loop,
      Runnable wake,
      Store store,
      WorkerCounters counters,
      List<Worker> allWorkers,
      int workers,
      WorkerLimits limits) {
    this.loop = loop;
    this.limits = limits;
    idleWatch = new IdleWatch(loop, limits.idleTimeoutNs());
    closures = new LinkClosures(loop, counters);
    store.keepWithin(limits.budget());
    store.connect(other -> allWorkers.get(other).store, wake);
    this.wake = wake;
    this.store = store;
    meter = store.meter();
    this.counters = counters;
    this.allWorkers = allWorkers;
    storeWaiters = new WaitQueue(loop, store::hasRoom);
    forwardWaiters = new WaitQueue(loop, () -> !spareForwards.isEmpty());
    prefetch = new PrefetchBatch(store, workers);
    wakeUps = new Deferred[workers];
    Arrays.setAll(wakeUps, i -> new Deferred(() -> allWorkers.get(i).wakeAfterOffer()));
    int forwardedCount = workers == 1 ? 0 : FORWARDED_REQUESTS;
    inbox = new ManyToOneConcurrentArrayQueue<>(Math.max(2, workers * forwardedCount));
    for (int i = 0; i < forwardedCount; i++) {
      spareForwards.add(new ForwardedRequest(this));
    }
  }

  /**
   * Serves a link until it ends, and then runs {@code onEnd}.
   *
   * @param window this worker's, on the link's NIC
   * @param account null unless the link is on a rail
   */
  public void serve(
      Link link, Rights rights, Window window, Rails.@Nullable Account account, Runnable onEnd) {
    counters.add(WorkerCounters.Event.LINKS_OPENED);
    idleWatch.add(new ServedLink(this, loop, link, rights, window, account, request, onEnd));
  }

  public LinkClosures closures() {
    return closures;
  }

  @Override
  public int poll() {
    meter.poll();
    int count = pollInbox() + store.poll();
    storeWaiters.poll();
    forwardWaiters.poll();
    return count;
  }

  /**
   * As {@link Store#execute}. If it is the store that the request must wait for, it joins the
   * queue.
   */
  boolean execute(
      Request request,
      long keyHash,
      ReplyTarget target,
      ClientUsage client,
      long arrivedNs,
      WaitQueue.Place place) {
    boolean heldBack = isHeldBack(request);
    boolean taken = !heldBack && executeMetered(request, keyHash, target, client, arrivedNs);
    if (!taken && (heldBack || !store.hasRoom())) {
      storeWaiters.join(place);
    }
    return taken;
  }

  /**
   * A store takes only sequences above those that it has forgotten. So a user that could write with
   * the highest could end all others' writes, for good. Honest ones follow their client's clock.
   */
  boolean permits(Rights rights, Request request) {
    return rights.role() == Role.ADMIN
        || ((rights.isUnlimited() || rights.permits(request))
            && !(request.operation().isWrite()
                && NANOSECONDS.toMillis(request.sequence()) > store.nowMs() + MAX_CLOCK_LEAD_MS));
  }

  /** As {@link #execute}, for a request that cannot wait. */
  boolean tryExecute(Request request, long keyHash, ReplyTarget target, ClientUsage client) {
    return !isHeldBack(request)
        && executeMetered(request, keyHash, target, client, RequestMeter.THIS_PASS);
  }

  /** See {@link RespHost.Shortcut}. */
  boolean tryShortcut(Request request, long keyHash, ReplyTarget target, ClientUsage client) {
    if (!ownerOf(request, keyHash).equals(this)) {
      return tryRead(request, keyHash, target, client);
    }
    return (request.operation().isWrite() ? store.isAlone() : store.serves(keyHash))
        && tryExecute(request, keyHash, target, client);
  }

  /** As {@link Store#prefetch}, for keys of any worker. It overwrites the hashes. */
  void prefetchOwn(long[] keyHashes, int count) {
    int own = 0;
    for (int i = 0; i < count; i++) {
      if (WorkerState.ownerOf(Shards.of(keyHashes[i]), allWorkers.size()) == store.worker()) {
        keyHashes[own++] = keyHashes[i];
      }
    }
    store.prefetch(keyHashes, own);
  }

  /** As {@link Store#tryRead}. */
  boolean tryRead(Request request, long keyHash, ReplyTarget target, ClientUsage client) {
    if (request.operation() != Operation.GET) {
      return false;
    }
    boolean timed = meter.begin(request, client.address(), RequestMeter.THIS_PASS);
    boolean answered = store.tryRead(request, keyHash, target);
    if (timed && answered) {
      client.onWork(meter.end(request));
    }
    return answered;
  }

  private boolean executeMetered(
      Request request, long keyHash, ReplyTarget target, ClientUsage client, long arrivedNs) {
    boolean timed = meter.begin(request, client.address(), arrivedNs);
    boolean taken = store.execute(request, keyHash, target);
    if (timed && taken) {
      charge(client, request);
    }
    return taken;
  }

  /** For a request that was timed, as every request for a lease is. */
  private void charge(ClientUsage client, Request request) {
    client.onWork(meter.end(request));
    if (ReadReport.isIn(request)) {
      client.onOneSidedGets(ReadReport.hits(request) + ReadReport.misses(request));
    }
  }

  NodeStats stats() {
    return meter.stats();
  }

  WorkerCounters counters() {
    return counters;
  }

  BufferPool buffers() {
    return loop.buffers();
  }

  PrefetchBatch prefetch() {
    return prefetch;
  }

  WorkerLimits limits() {
    return limits;
  }

  void onEnded(ServedLink link) {
    idleWatch.remove(link);
  }

  Worker ownerOf(Request request, long keyHash) {
    if (request.operation().isKeyed()) {
      return allWorkers.get(WorkerState.ownerOf(Shards.of(keyHash), allWorkers.size()));
    }
    if (!request.operation().readsShards()) {
      return this;
    }
    return allWorkers.get(Scanner.workerOf(request, allWorkers.size()));
  }

  boolean canForward() {
    return !spareForwards.isEmpty() && !forwardWaiters.holdsBack();
  }

  /** The same, and if not, the place joins the queue of those that wait. */
  boolean canForward(WaitQueue.Place place) {
    if (!canForward()) {
      forwardWaiters.join(place);
      return false;
    }
    return true;
  }

  /**
   * Returns a spare, with a buffer for a request. {@link #canForward} must have been true. Requests
   * that wait for other clients get only half of the spares, since those clients may need one to go
   * on.
   */
  ForwardedRequest takeForward(
      ForwardedRequest.Requester requester,
      int requestBytes,
      ClientUsage client,
      long arrivedNs,
      boolean mayWait) {
    ForwardedRequest forwarded = spareForwards.getLast();
    forwarded.begin(requestBytes);
    forwarded.requester = requester;
    forwarded.requestBytes = requestBytes;
    forwarded.mayWait = mayWait && spareForwards.size() > FORWARDED_REQUESTS / 2;
    forwarded.client = client.address();
    forwarded.arrivedNs = RequestMeter.resolve(arrivedNs, loop);
    forwarded.workNs = 0;
    counters.add(WorkerCounters.Event.REQUESTS_FORWARDED);
    return spareForwards.removeLast();
  }

  void pass(ForwardedRequest forwarded, Worker to) {
    to.inbox.add(forwarded);
    loop.defer(wakeUps[to.store.worker()]);
  }

  private void wakeAfterOffer() {
    // Orders the queue's release store before the read of the sleeper's flag.
    VarHandle.fullFence();
    wake.run();
  }

  /** A request that has been passed on must not be touched: its origin may be reusing it. */
  void run(ForwardedRequest forwarded) {
    ByteBuffer bytes = forwarded.buffer();
    try {
      request.wrap(bytes, 0, forwarded.length());
      boolean timed = meter.begin(request, forwarded.client, forwarded.arrivedNs);
      if (isHeldBack(request) || !store.execute(request, forwarded.keyHash, forwarded)) {
        if (forwarded.wantedBytes > 0) {
          pass(forwarded, forwarded.origin);
        } else {
          storeWaiters.join(forwarded.place);
        }
        return;
      }
      forwarded.workNs = timed ? meter.end(request) : 0;
    } catch (ProtocolException e) {
      throw new AssertionError("the request was checked before it was passed on", e);
    } catch (OutOfMemoryError e) {
      forwarded.noMemory = e;
      forwarded.begin(0);
    }
    loop.buffers().release(bytes);
    if (!forwarded.postponed) {
      pass(forwarded, forwarded.origin);
    }
  }

  /** Passes on the replies that have come back, and runs other workers' requests in batches. */
  private int pollInbox() {
    int count = 0;
    int requests = 0;
    for (; count < BATCH; count++) {
      ForwardedRequest forwarded = inbox.poll();
      if (forwarded == null) {
        break;
      }
      forwarded.arriveAt(this);
      if (forwarded.origin.equals(this)) {
        finish(forwarded);
        continue;
      }
      arrivedHashes[requests] = forwarded.keyHash;
      arrived[requests++] = forwarded;
      if (requests == arrived.length) {
        runArrived(requests);
        requests = 0;
      }
    }
    runArrived(requests);
    return count;
  }

  private void runArrived(int requests) {
    if (requests > 1) {
      store.prefetch(arrivedHashes, requests);
    }
    for (int i = 0; i < requests; i++) {
      run(arrived[i]);
    }
  }

  private boolean isHeldBack(Request request) {
    return storeWaiters.holdsBack() && request.operation().isWrite();
  }

  private void finish(ForwardedRequest forwarded) {
    requireNonNull(forwarded.requester).onForwardDone(forwarded);
    forwarded.clear(EMPTY);
    spareForwards.addLast(forwarded);
  }
}
