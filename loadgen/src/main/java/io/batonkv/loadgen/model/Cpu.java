package io.batonkv.loadgen.model;

import java.util.function.LongSupplier;

/**
 * A node's processor, when it is not unlimited: it handles one arrival at a time, and what it posts
 * meanwhile reaches the NIC only when the arrival has been paid for.
 */
final class Cpu extends FinishTimes.Server {
  private final ModelNetwork network;
  private final long costNs;
  private final LongSupplier requestsSoFar;
  private final int serverId;
  private final WorkQueue arrivals = new WorkQueue();
  private final WorkQueue posts = new WorkQueue();
  private boolean busy;

  /** The cost is charged for each message or completion, and again for each request in it. */
  Cpu(ModelNetwork network, long costNs, LongSupplier requestsSoFar) {
    this.network = network;
    this.costNs = costNs;
    this.requestsSoFar = requestsSoFar;
    serverId = network.finishTimes.register(this);
  }

  void accept(Work arrival) {
    if (busy) {
      arrivals.add(arrival);
    } else {
      handle(arrival);
    }
  }

  /** Returns false if the processor is idle, and the post need not wait. */
  boolean hold(Work post) {
    if (busy) {
      posts.add(post);
    }
    return busy;
  }

  private void handle(Work arrival) {
    busy = true;
    long before = requestsSoFar.getAsLong();
    arrival.issuer().deliver(arrival);
    long requests = requestsSoFar.getAsLong() - before;
    network.finishTimes.add(serverId, network.nowNs() + costNs * (1 + requests));
  }

  @Override
  void finish() {
    busy = false;
    while (!posts.isEmpty()) {
      Work post = posts.remove();
      post.issuer().toNic(post);
    }
    if (!arrivals.isEmpty()) {
      handle(arrivals.remove());
    }
  }
}
