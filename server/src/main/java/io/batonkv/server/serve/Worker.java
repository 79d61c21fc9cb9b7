package io.batonkv.server.serve;

import static java.util.Objects.requireNonNull;

import io.batonkv.protocol.wire.Operation;
import io.batonkv.protocol.wire.Request;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.server.engine.ReplyTarget;
import io.batonkv.server.engine.Scanner;
import io.batonkv.server.engine.Store;
import io.batonkv.server.engine.WorkerCounters;
import io.batonkv.server.engine.WorkerState;
import io.batonkv.transport.link.BufferPool;
import io.batonkv.transport.link.Deferred;
import io.batonkv.transport.link.Link;
import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.Poller;
import io.batonkv.transport.rpc.Batching;
import io.batonkv.transport.schedule.Window;
import java.lang.invoke.VarHandle;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import org.agrona.concurrent.ManyToOneConcurrentArrayQueue;
import org.jspecify.annotations.Nullable;

/** Serves the links of one loop, and the requests that other workers pass it for its shards. */
public final class Worker implements Poller {
  private static final int ERRANDS = 1024;
  private static final int BATCH = 256;
  private static final ByteBuffer EMPTY = ByteBuffer.allocate(0);

  private final Loop loop;
  private final Store store;
  private final WaitQueue forStore;
  private final WaitQueue forErrands;
  private final PrefetchBatch lookahead;
  private final WorkerCounters tally;
  private final List<Worker> team;
  private final Runnable wake;
  private final WorkerLimits allowance;
  private final IdleWatch idleWatch;
  private final LinkClosures closures;
  private final Request request = new Request();
  private final ArrayDeque<ForwardedRequest> spareErrands = new ArrayDeque<>();

  /** Holds every errand of the team if it must, so an offer never fails. */
  private final Queue<ForwardedRequest> inbox;

  /** By worker: wakes it once at the end of this pass, however many errands it was passed. */
  private final Map<Worker, Deferred> wakeUps = new HashMap<>();

  /** One whose links never wait for memory, and are never closed for being idle. */
  public Worker(
      Loop loop, Runnable wake, Store store, WorkerCounters tally, List<Worker> team, int workers) {
    this(loop, wake, store, tally, team, workers, WorkerLimits.unlimited(Batching.DEFAULT));
  }

  /**
   * @param team all {@code workers} of them, in order; the caller fills it before any link is
   *     served
   * @param wake ends the sleep of the loop's thread, from any other
   */
  public Worker(
      Loop loop,
      Runnable wake,
      Store store,
      WorkerCounters tally,
      List<Worker> team,
      int workers,
      WorkerLimits allowance) {
    this.loop = loop;
    this.allowance = allowance;
    idleWatch = new IdleWatch(loop, allowance.idleTimeoutNs());
    closures = new LinkClosures(loop, tally);
    store.keepWithin(allowance.budget());
    store.wakeBy(wake);
    this.wake = wake;
    this.store = store;
    this.tally = tally;
    this.team = team;
    forStore = new WaitQueue(loop, store::hasRoom);
    forErrands = new WaitQueue(loop, () -> !spareErrands.isEmpty());
    lookahead = new PrefetchBatch(store, workers);
    int errands = workers == 1 ? 0 : ERRANDS;
    inbox = new ManyToOneConcurrentArrayQueue<>(Math.max(2, workers * errands));
    for (int i = 0; i < errands; i++) {
      spareErrands.add(new ForwardedRequest(this));
    }
  }

  /** Takes on a link, for as long as it lasts. The window is this worker's, on the link's NIC. */
  public void serve(Link link, Window window) {
    serve(link, window, null, () -> {});
  }

  /** As above, with its account if it is on a rail, and tells when it has ended. */
  public void serve(Link link, Window window, Rails.@Nullable Account account, Runnable onEnd) {
    tally.add(WorkerCounters.Event.LINKS_OPENED);
    idleWatch.add(new ServedLink(this, loop, link, window, account, request, onEnd));
  }

  public LinkClosures closures() {
    return closures;
  }

  @Override
  public int poll() {
    int count = 0;
    for (; count < BATCH; count++) {
      ForwardedRequest errand = inbox.poll();
      if (errand == null) {
        break;
      }
      errand.arriveAt(this);
      if (errand.origin.equals(this)) {
        finish(errand);
      } else {
        run(errand);
      }
    }
    count += store.poll();
    forStore.poll();
    forErrands.poll();
    return count;
  }

  /**
   * As {@link Store#execute}. If it is the store that the request must wait for, it joins the line.
   */
  boolean execute(Request request, long keyHash, ReplyTarget target, WaitQueue.Place place) {
    boolean heldBack = isHeldBack(request);
    boolean taken = !heldBack && store.execute(request, keyHash, target);
    if (!taken && (heldBack || !store.hasRoom())) {
      forStore.join(place);
    }
    return taken;
  }

  BufferPool buffers() {
    return loop.buffers();
  }

  PrefetchBatch lookahead() {
    return lookahead;
  }

  WorkerLimits allowance() {
    return allowance;
  }

  void onEnded(ServedLink link) {
    idleWatch.remove(link);
  }

  Worker ownerOf(Request request, long keyHash) {
    if (request.operation().isKeyed()) {
      return team.get(WorkerState.ownerOf(Shards.of(keyHash), team.size()));
    }
    if (request.operation() != Operation.SCAN) {
      return this;
    }
    return team.get(Scanner.workerOf(request, team.size()));
  }

  /** If not, the place joins the line for one. */
  boolean hasErrandFor(WaitQueue.Place place) {
    if (spareErrands.isEmpty() || forErrands.holdsBack()) {
      forErrands.join(place);
      return false;
    }
    return true;
  }

  /** Returns an errand with room for a request. There must be one. */
  ForwardedRequest takeErrand(ServedLink link, int requestBytes) {
    ForwardedRequest errand = spareErrands.getLast();
    errand.begin(requestBytes);
    errand.link = link;
    errand.requestBytes = requestBytes;
    tally.add(WorkerCounters.Event.REQUESTS_FORWARDED);
    return spareErrands.removeLast();
  }

  void pass(ForwardedRequest errand, Worker to) {
    to.inbox.add(errand);
    Deferred wakeUp = wakeUps.get(to);
    if (wakeUp == null) {
      wakeUp = new Deferred(to::wakeAfterOffer);
      wakeUps.put(to, wakeUp);
    }
    loop.defer(wakeUp);
  }

  private void wakeAfterOffer() {
    // Orders the queue's release store before the read of the sleeper's flag.
    VarHandle.fullFence();
    wake.run();
  }

  /** An errand that has been passed on must not be touched: its origin may be reusing it. */
  void run(ForwardedRequest errand) {
    ByteBuffer bytes = errand.buffer();
    try {
      request.wrap(bytes, 0, errand.length());
      if (isHeldBack(request) || !store.execute(request, errand.keyHash, errand)) {
        if (errand.wantedBytes > 0) {
          pass(errand, errand.origin);
        } else {
          forStore.join(errand.place);
        }
        return;
      }
    } catch (ProtocolException e) {
      throw new AssertionError("the request was checked before it was passed on", e);
    } catch (OutOfMemoryError e) {
      errand.noMemory = e;
      errand.begin(0);
    }
    loop.buffers().release(bytes);
    if (!errand.postponed) {
      pass(errand, errand.origin);
    }
  }

  private boolean isHeldBack(Request request) {
    return forStore.holdsBack() && request.operation().isWrite();
  }

  private void finish(ForwardedRequest errand) {
    requireNonNull(errand.link).onErrandDone(errand);
    errand.clear(EMPTY);
    spareErrands.addLast(errand);
  }
}
