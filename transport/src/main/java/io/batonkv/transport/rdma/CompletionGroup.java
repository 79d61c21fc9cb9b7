package io.batonkv.transport.rdma;

import com.ibm.disni.verbs.IbvWC;
import com.ibm.disni.verbs.RdmaCmId;
import io.batonkv.transport.link.LoopThread;
import io.batonkv.transport.link.OneSided;
import io.batonkv.transport.link.Poller;
import java.io.IOException;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A completion queue with the links and pinned memory that feed it, polled by one loop thread.
 *
 * <p>DiSNI cannot report a queue's overrun, so the queue is sized for the worst case. Every work
 * request is a receive, an inline SEND or holds a slice, and each of the three is bounded. A thread
 * with more links than the largest queue allows gets a second group.
 */
final class CompletionGroup implements Poller {
  /** Keeps the queue within 32,767 entries, the smallest maximum among devices (Soft-RoCE's). */
  static final int MAX_LINKS = 1536;

  /** A slab that does not start on a page pins one more, so a node's slabs are large. */
  private static final int LEAN_LINKS_PER_SLAB = 16;

  /** What a destroyed link leaves for the next. */
  private record Vacancy(int slot, PinnedSlice receives) {}

  private final LoopThread thread;
  private final Device device;
  private final CompletionQueue completions;
  private final SlicePool[] pools;
  private final SlicePool exposed;
  private final PinnedSlice inlineScratch;
  private final AtomicReferenceArray<@Nullable RdmaLink> links;
  private final WorkRequests requests = new WorkRequests(SendQueue.DEPTH);
  private final Queue<Vacancy> vacancies = new ConcurrentLinkedQueue<>();
  private final List<RdmaLink> destroyed = new ArrayList<>();
  private boolean failed;

  // Only the control thread uses these.
  private final WorkRequests firstReceives = new WorkRequests(RdmaLink.RECEIVES);
  private final SlicePool fullReceives;
  private final SlicePool leanReceives;
  private final BitSet takenSlots = new BitSet();
  private int generation;

  CompletionGroup(LoopThread thread, Device device, int maxLinks) throws IOException {
    this.thread = thread;
    this.device = device;
    links = new AtomicReferenceArray<>(maxLinks);
    pools =
        new SlicePool[] {
          new SlicePool(device, 256, 4096, Device.LOCAL),
          new SlicePool(device, RdmaLink.MESSAGE_BYTES, 1024, Device.LOCAL),
          new SlicePool(device, 16 << 10, 256, Device.LOCAL),
          new SlicePool(device, OneSided.MAX_BYTES, 32, Device.LOCAL)
        };
    exposed = new SlicePool(device, OneSided.MAX_BYTES, 32, Device.EXPOSED);
    fullReceives =
        new SlicePool(device, RdmaLink.RECEIVES * RdmaLink.MESSAGE_BYTES, maxLinks, Device.LOCAL);
    int leanBytes = RdmaLink.RECEIVES * RdmaLink.LEAN_MESSAGE_BYTES;
    leanReceives =
        new SlicePool(device, leanBytes, maxLinks, Device.LOCAL, LEAN_LINKS_PER_SLAB * leanBytes);
    int slices = Stream.of(pools).mapToInt(SlicePool::limit).sum();
    int sends =
        Math.min(maxLinks * SendQueue.DEPTH, maxLinks * SendQueue.MAX_INLINE_POSTED + slices);
    completions = new CompletionQueue(device, maxLinks * RdmaLink.RECEIVES + sends, thread);
    // Last, because only the device's end unpins it.
    try {
      inlineScratch = new SlicePool(device, SendQueue.INLINE_BYTES, 1, Device.LOCAL).takeOrFail();
    } catch (IOException e) {
      completions.stop();
      completions.destroy();
      throw e;
    }
    thread.execute(() -> thread.add(this));
  }

  LoopThread thread() {
    return thread;
  }

  WorkRequests requests() {
    return requests;
  }

  /** Memory for an inline SEND, which the device has copied by the time the post returns. */
  PinnedSlice inlineScratch() {
    return inlineScratch;
  }

  SlicePool poolFor(int bytes) {
    for (SlicePool pool : pools) {
      if (bytes <= pool.sliceBytes()) {
        return pool;
      }
    }
    throw new IllegalArgumentException("no slice holds " + bytes + " bytes");
  }

  SlicePool exposedPool() {
    return exposed;
  }

  /** Control thread. */
  boolean hasRoom() {
    for (Vacancy each = vacancies.poll(); each != null; each = vacancies.poll()) {
      takenSlots.clear(each.slot());
      each.receives().pool.release(each.receives());
    }
    return takenSlots.nextClearBit(0) < links.length();
  }

  /** Control thread: gives the id a queue pair with its receives posted, ready to be connected. */
  RdmaLink createLink(
      CmEventThread control,
      RdmaCmId id,
      LinkParameters parameters,
      @Nullable RdmaDatagramPath datagrams,
      RdmaLink.Opening opening)
      throws IOException {
    SlicePool pool =
        parameters.receiveBytes() == RdmaLink.MESSAGE_BYTES ? fullReceives : leanReceives;
    PinnedSlice memory = pool.takeOrFail();
    int slot = takenSlots.nextClearBit(0);
    try {
      NicOptions.limitAckWait(id, device.info());
      long tag = WorkId.tag(++generation, slot);
      SendQueue sends = SendQueue.create(id, device, completions.verbs(), requests, tag);
      ReceiveQueue receives = new ReceiveQueue(DisniInternals.handleOf(id.getQp()), tag, memory);
      receives.post(firstReceives, 0, RdmaLink.RECEIVES);
      RdmaLink link =
          new RdmaLink(this, control, id, sends, receives, parameters, datagrams, opening);
      takenSlots.set(slot);
      links.set(slot, link);
      return link;
    } catch (IOException e) {
      control.destroy(id);
      pool.release(memory);
      throw e;
    }
  }

  /** Notes that a link's queue pair is gone. Its memory is reused once its completions are too. */
  void onDestroyed(RdmaLink link) {
    destroyed.add(link);
  }

  void stopWaiting(RdmaLink link) {
    for (SlicePool pool : pools) {
      pool.forget(link);
    }
    exposed.forget(link);
  }

  @Override
  public int poll() {
    int count = 0;
    try {
      count = failed ? 0 : completions.poll();
    } catch (IOException e) {
      fail(e);
    }
    for (int i = 0; i < count; i++) {
      IbvWC completion = completions.get(i);
      RdmaLink link = links.get(WorkId.slot(completion.getWr_id()));
      if (link != null && link.tag() == WorkId.tagOf(completion.getWr_id())) {
        link.onCompletion(completion);
      }
    }
    if (count < CompletionQueue.BATCH && !destroyed.isEmpty()) {
      reclaimDestroyed();
    }
    for (SlicePool pool : pools) {
      count += pool.wakeWaiters();
    }
    return count + exposed.wakeWaiters();
  }

  @Override
  public void beforeSleep() {
    try {
      completions.arm();
    } catch (IOException e) {
      fail(e);
    }
  }

  /** Control thread: returns once the loop has closed every link and polls no more. */
  void stop(IOException cause) {
    completions.stop();
    thread.await(
        () -> {
          thread.remove(this);
          fail(cause);
        });
  }

  /** Those of its links, all of which must be destroyed before it is. */
  List<RdmaCmId> ids() {
    return IntStream.range(0, links.length())
        .mapToObj(slot -> Stream.ofNullable(links.get(slot)))
        .flatMap(link -> link.map(RdmaLink::id))
        .toList();
  }

  void destroy() throws IOException {
    completions.destroy();
  }

  /**
   * Follows the device's close, which has unpinned the memory. A loop that still runs may hold a
   * slice of a link that it has yet to hear is closed, so its memory is left to the collector.
   */
  void freeMemory() {
    if (thread.ended().isDone()) {
      Stream.concat(
              Stream.of(pools), Stream.of(exposed, fullReceives, leanReceives, inlineScratch.pool))
          .forEach(SlicePool::freeSlabs);
      requests.free();
      firstReceives.free();
    }
  }

  private void reclaimDestroyed() {
    for (RdmaLink link : destroyed) {
      link.releaseMemory();
      int slot = WorkId.slot(link.tag());
      links.set(slot, null);
      vacancies.add(new Vacancy(slot, link.receiveMemory()));
    }
    destroyed.clear();
  }

  private void fail(IOException cause) {
    failed = true;
    for (int slot = 0; slot < links.length(); slot++) {
      RdmaLink link = links.get(slot);
      if (link != null) {
        link.fail(cause);
      }
    }
  }
}
