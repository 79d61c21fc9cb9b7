package io.batonkv.loadgen.model;

import io.batonkv.transport.link.Poller;
import io.batonkv.transport.link.Timer;
import java.util.function.LongSupplier;

/**
 * The core that runs one worker or client. Each pass takes what other workers have handed over, and
 * one arrival. The production code runs at the start of the pass, and what it posts reaches the NIC
 * only when the pass has been paid for.
 */
final class Cpu implements EventHeap.Event {
  // The time of SipHash.of, measured on an AMD EPYC with JDK 17's C2, from 35 to 1,000 bytes.
  private static final double HASH_NS = 16;
  private static final double HASH_NS_PER_BYTE = 0.55;

  /** For a cache line to reach another core. */
  private static final long HANDOFF_NS = 100;

  private final ModelNetwork network;
  private final long costNs;
  private final Pauses pauses;
  private final LongSupplier newRequests;
  private final Poller inbox;
  private final WorkQueue arrivals = new WorkQueue();
  private final WorkQueue posts = new WorkQueue();
  private final Timer handoff = new Timer(this::onHandoff);
  private boolean woken;
  private boolean busy;
  private long busyUntilNs;

  /**
   * @param costNs for each message, datagram or completion, and again for each request
   * @param newRequests counts those since it was last asked
   */
  Cpu(ModelNetwork network, long costNs, Pauses pauses, LongSupplier newRequests, Poller inbox) {
    this.network = network;
    this.costNs = costNs;
    this.pauses = pauses;
    this.newRequests = newRequests;
    this.inbox = inbox;
  }

  /** A client's, which takes no time but may pause. */
  Cpu(ModelNetwork network, Pauses pauses) {
    this(network, ModelSettings.UNLIMITED_CPU, pauses, () -> 0, () -> 0);
  }

  void accept(Work arrival) {
    arrivals.add(arrival);
    work();
  }

  /** Has the inbox polled, once the pass that filled it is over. */
  void wake() {
    if (!woken && !handoff.isScheduled()) {
      network.loop.schedule(handoff, Math.max(network.nowNs(), network.passEndNs) + HANDOFF_NS);
    }
  }

  /** Returns false if the core is idle, and the post need not wait. */
  boolean hold(Work post) {
    boolean held = isBusy();
    if (held) {
      posts.add(post);
    }
    return held;
  }

  /** Takes the time to sign or check a datagram. */
  void hash(int bytes) {
    if (costNs != ModelSettings.UNLIMITED_CPU) {
      long hashNs = Math.round(HASH_NS + HASH_NS_PER_BYTE * bytes);
      if (isBusy()) {
        busyUntilNs += hashNs;
      } else {
        stayBusyUntil(network.nowNs() + hashNs);
      }
    }
  }

  @Override
  public void occur() {
    settle();
    work();
  }

  private void onHandoff() {
    woken = true;
    work();
  }

  private void work() {
    while ((woken || !arrivals.isEmpty()) && !isBusy()) {
      busy = true;
      busyUntilNs = network.nowNs();
      if (woken) {
        pollInbox();
      }
      if (!arrivals.isEmpty()) {
        handle(arrivals.remove());
      }
      network.passEndNs = busyUntilNs;
      settle();
    }
  }

  private void pollInbox() {
    woken = false;
    // A worker that found something polls again, since one poll takes only so much.
    if (inbox.poll() > 0) {
      wake();
    }
    payForRequests();
  }

  private void handle(Work arrival) {
    // Read first, because a delivered arrival may be reused at once.
    ModelLink issuer = arrival.issuer();
    boolean datagram = arrival.kind == Work.Kind.DATAGRAM;
    long startNs = busyUntilNs;
    busyUntilNs += costNs;
    issuer.deliver(arrival);
    payForRequests();
    if (datagram) {
      issuer.otherEnd().path().port.busyNs += busyUntilNs - startNs;
    }
  }

  private void payForRequests() {
    if (costNs != ModelSettings.UNLIMITED_CPU) {
      busyUntilNs += costNs * newRequests.getAsLong();
    }
  }

  /** Ends the pass if its time is up, and otherwise comes back when it is. */
  private void settle() {
    if (busyUntilNs > network.nowNs()) {
      stayBusyUntil(busyUntilNs);
      return;
    }
    busy = false;
    while (!posts.isEmpty()) {
      Work post = posts.remove();
      post.issuer().toNic(post);
    }
  }

  /** A pause is noticed only when there is something for it to hold up. */
  private boolean isBusy() {
    if (!busy) {
      long resumeNs = pauses.resumeNs(network.nowNs());
      if (resumeNs > network.nowNs()) {
        stayBusyUntil(resumeNs);
      }
    }
    return busy;
  }

  private void stayBusyUntil(long endNs) {
    busy = true;
    busyUntilNs = endNs;
    network.finishes.add(this, endNs);
  }
}
