package io.batonkv.loadgen.model;

import io.batonkv.transport.link.Loop;
import java.util.ArrayDeque;
import java.util.SplittableRandom;

/** What all of a model's hosts share: the virtual clock, its loop, and the wire between NICs. */
final class ModelNetwork {
  final Loop loop = new Loop(this::nowNs);
  final FinishTimes finishTimes = new FinishTimes();
  final SplittableRandom random;

  /** Every crossing takes equally long, so the order of departure is the order of arrival. */
  private final WorkQueue wire = new WorkQueue();

  private final ArrayDeque<Work> spare = new ArrayDeque<>();
  private final long latencyNs;
  private long nowNs;
  private long lastAddress;

  ModelNetwork(long latencyNs, long seed) {
    this.latencyNs = latencyNs;
    random = new SplittableRandom(seed);
  }

  long nowNs() {
    return nowNs;
  }

  /** A spare or new {@link Work} that can hold so many bytes. */
  Work take(int bytes) {
    Work work = spare.pollLast();
    return (work == null ? new Work(loop.buffers()) : work).withCapacity(bytes);
  }

  void release(Work work) {
    work.dropBytes();
    spare.addLast(work);
  }

  long newAddress() {
    return ++lastAddress;
  }

  void transmit(Work work) {
    work.arrivesAtNs = nowNs + latencyNs;
    wire.add(work);
  }

  /**
   * Runs the loop, and moves time to the next event and runs that. Returns false, with the time
   * where it was, if there is none by the limit.
   */
  boolean step(long limitNs) {
    loop.doWork();
    long arrivalNs = wire.isEmpty() ? Loop.NEVER : wire.first().arrivesAtNs;
    long servedNs = finishTimes.nextNs();
    long nextNs = Math.min(loop.nextDeadlineNs(), Math.min(arrivalNs, servedNs));
    if (nextNs > limitNs || nextNs == Loop.NEVER) {
      return false;
    }
    nowNs = Math.max(nowNs, nextNs);
    if (nextNs == arrivalNs) {
      Work work = wire.remove();
      work.issuer().onCrossed(work);
    } else if (nextNs == servedNs) {
      finishTimes.runNext();
    }
    return true;
  }

  void runUntil(long limitNs) {
    while (step(limitNs)) {}
    nowNs = Math.max(nowNs, limitNs);
  }
}
