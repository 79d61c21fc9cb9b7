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
 * arrival would keep each link's burst together, and hide all its misses but the first. An
 * unconnected queue pair carries many hosts' packets, so it is in the draw once for each datagram
 * that waits.
 */
public final class Nic implements EventHeap.Event {
  private final ModelNetwork network;
  private final NicProfile profile;
  private final QpCache cache;
  private final long messageNs;

  /** The draw: the queue pairs that have work waiting, in no order. */
  private QueuePair[] waiting = new QueuePair[1];

  private int waitingCount;
  private @Nullable Work serving;
  private int queuePairs;
  private long bytes;

  // Using the latest queue pair again is a hit that leaves the LRU order as it is, so it skips the
  // cache.
  private int latest = -1;
  private long repeats;

  Nic(ModelNetwork network, ModelSettings settings) {
    this.network = network;
    profile = settings.nic();
    cache = new QpCache(profile.cacheEntries());
    messageNs = Math.round(settings.rpcCost() / 2 * (double) profile.hitNs());
  }

  static List<Nic> forEachRail(ModelNetwork network, ModelSettings settings) {
    return Stream.generate(() -> new Nic(network, settings)).limit(settings.rails()).toList();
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

    return queuePairs++;
  }

  void submit(QueuePair queuePair, Work work) {
    if (serving == null) {
      serve(queuePair, work);
      return;
    }
    if (queuePair.isEmpty() || work.kind == Work.Kind.DATAGRAM) {
      if (waitingCount == waiting.length) {
        waiting = Arrays.copyOf(waiting, 2 * waitingCount);
      }
      waiting[waitingCount++] = queuePair;
    }
    queuePair.add(work);
  }

  private void serve(QueuePair queuePair, Work work) {
    serving = work;
    bytes += work.length;
    boolean message = work.kind == Work.Kind.SEND || work.kind == Work.Kind.DATAGRAM;
    long costNs = Math.max(message ? messageNs : profile.hitNs(), profile.transferNs(work.length));
    network.finishes.add(
        this, network.nowNs() + costNs + (touch(queuePair.number) ? 0 : profile.missNs()));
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
  public void occur() {
    Work done = requireNonNull(serving);
    serving = null;
    if (waitingCount > 0) {
      int drawn = waitingCount == 1 ? 0 : network.random.nextInt(waitingCount);
      QueuePair queuePair = waiting[drawn];
      Work next = queuePair.remove();
      serve(queuePair, next);
      if (queuePair.isEmpty() || next.kind == Work.Kind.DATAGRAM) {
        waiting[drawn] = waiting[--waitingCount];
      }
    }
    if (done.stage == Work.Stage.OUTBOUND) {
      done.issuer().transmit(done);
    } else {
      done.issuer().onReceived(done);
    }
  }
}
