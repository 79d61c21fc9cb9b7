package io.batonkv.loadgen.model;

import static java.util.Objects.requireNonNull;

import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A NIC, at either end: it serves one operation at a time, and takes longer over one whose queue
 * pair is not in its cache.
 *
 * <p>Each queue pair's work stays in order, and the next to be served is drawn at random from those
 * that have any. That stands for the packets of many hosts interleaving. Serving in order of
 * arrival would keep each link's burst together, and hide all its misses but the first.
 */
public final class Nic extends FinishTimes.Server {
  private final ModelNetwork network;
  private final NicProfile profile;
  private final QpCache cache;
  private final int serverId;

  /** The queue pairs that have work waiting, in no order. */
  private QueuePair[] waiting = new QueuePair[1];

  private int waitingCount;
  private @Nullable Work serving;
  private int queuePairs;
  private long bytes;

  // Using the latest queue pair again is a hit that leaves the LRU order as it is, so it skips the
  // cache.
  private int latest = -1;
  private long repeats;

  Nic(ModelNetwork network, NicProfile profile) {
    this.network = network;
    this.profile = profile;
    cache = new QpCache(profile.cacheEntries());
    serverId = network.finishTimes.register(this);
  }

  static List<Nic> forEachRail(ModelNetwork network, ModelSettings settings) {
    return Stream.generate(() -> new Nic(network, settings.nic())).limit(settings.rails()).toList();
  }

  /** Served so far, in either direction. */
  public long bytes() {
    return bytes;
  }

  /** Operations so far whose queue pair was cached. */
  public long hits() {
    return cache.hits() + repeats;
  }

  public long misses() {
    return cache.misses();
  }

  /** Changes the cache from now on, as other users of a real NIC would. */
  public void resizeCache(int entries) {
    cache.resize(entries);
  }

  /** Returns the new queue pair's number. */
  int addQueuePair() {
    if (queuePairs == waiting.length) {
      waiting = Arrays.copyOf(waiting, 2 * waiting.length);
    }
    return queuePairs++;
  }

  void submit(QueuePair queuePair, Work work) {
    if (serving == null) {
      serve(queuePair, work);
      return;
    }
    if (queuePair.isEmpty()) {
      waiting[waitingCount++] = queuePair;
    }
    queuePair.add(work);
  }

  private void serve(QueuePair queuePair, Work work) {
    serving = work;
    bytes += work.length;
    long costNs =
        profile.cachedCostNs(work.length) + (touch(queuePair.number) ? 0 : profile.missNs());
    network.finishTimes.add(serverId, network.nowNs() + costNs);
  }

  private boolean touch(int queuePair) {
    if (queuePair == latest) {
      repeats++;
      return true;
    }
    latest = queuePair;
    return cache.touch(queuePair);
  }

  @Override
  void finish() {
    Work done = requireNonNull(serving);
    serving = null;
    if (waitingCount > 0) {
      int drawn = waitingCount == 1 ? 0 : network.random.nextInt(waitingCount);
      QueuePair queuePair = waiting[drawn];
      serve(queuePair, queuePair.remove());
      if (queuePair.isEmpty()) {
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
