package io.batonkv.loadgen.model;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A NIC, at either end: it serves one operation at a time, and takes longer over one whose queue
 * pair is not in its cache.
 *
 * <p>Each queue pair's work stays in order, and the next to be served is drawn at random from those
 * that have any. That stands for the packets of many hosts interleaving. Serving in order of
 * arrival would keep each link's burst together, and hide all its misses but the first.
 */
public final class Nic {
  private final Network network;
  private final NicProfile profile;
  private final QpCache cache;
  private final int agendaId;
  private final List<WorkQueue> queuePairs = new ArrayList<>();

  /** The queue pairs that have work waiting, in no order. */
  private int[] waiting = new int[1];

  private int waitingCount;
  private @Nullable Work serving;

  Nic(Network network, NicProfile profile) {
    this.network = network;
    this.profile = profile;
    cache = new QpCache(profile.cacheEntries());
    agendaId = network.agenda.register(this::finish);
  }

  /** Operations so far whose queue pair was cached. */
  public long hits() {
    return cache.hits();
  }

  public long misses() {
    return cache.misses();
  }

  /** Changes the cache from now on, as other users of a real NIC would. */
  public void resizeCache(int entries) {
    cache.resize(entries);
  }

  /** Returns its number. */
  int addQueuePair() {
    if (queuePairs.size() == waiting.length) {
      waiting = Arrays.copyOf(waiting, 2 * waiting.length);
    }
    queuePairs.add(new WorkQueue());
    return queuePairs.size() - 1;
  }

  void submit(int queuePair, Work work) {
    if (serving == null) {
      serve(queuePair, work);
      return;
    }
    WorkQueue queue = queuePairs.get(queuePair);
    if (queue.isEmpty()) {
      waiting[waitingCount++] = queuePair;
    }
    queue.add(work);
  }

  private void serve(int queuePair, Work work) {
    serving = work;
    long costNs =
        profile.cachedCostNs(work.length) + (cache.touch(queuePair) ? 0 : profile.missNs());
    network.agenda.add(agendaId, network.nowNs() + costNs);
  }

  private void finish() {
    Work done = requireNonNull(serving);
    serving = null;
    if (waitingCount > 0) {
      int drawn = waitingCount == 1 ? 0 : network.random.nextInt(waitingCount);
      int queuePair = waiting[drawn];
      WorkQueue queue = queuePairs.get(queuePair);
      serve(queuePair, queue.remove());
      if (queue.isEmpty()) {
        waiting[drawn] = waiting[--waitingCount];
      }
    }
    if (done.stage == Work.Stage.OUTBOUND) {
      network.transmit(done);
    } else {
      done.issuer().onReceived(done);
    }
  }
}
