package io.batonkv.loadgen.model;

import io.batonkv.transport.link.Loop;
import java.util.ArrayDeque;
import java.util.SplittableRandom;

/** What all of a model's hosts share: the virtual clock, its loop, and the wire between NICs. */
final class ModelNetwork {
  final Loop loop = new Loop(this::nowNs);
  final SplittableRandom random;

  /** When busy NICs and cores finish. */
  final EventHeap finishes = new EventHeap();

  /** When the latest pass of any core ends. */
  long passEndNs;

  private final EventHeap wire = new EventHeap();
  private final ArrayDeque<Work> spare = new ArrayDeque<>();
  private final long latencyNs;
  private final ModelSettings.Noise noise;
  private long nowNs;
  private long lastAddress;

  ModelNetwork(long latencyNs, ModelSettings.Noise noise, long seed) {
    this.latencyNs = latencyNs;
    this.noise = noise;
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

  Pauses pauses(long lengthNs) {
    return new Pauses(lengthNs, noise.pauseGapNs(), random.split());
  }

  /** Puts reliable work on the wire, to arrive after the given time. Returns when it will. */
  long transmit(Work work, long afterNs) {
    long jitterNs = (long) (random.nextExponential() * (double) noise.jitterNs());
    long arrivalNs = Math.max(afterNs + 1, nowNs + latencyNs + jitterNs);
    wire.add(work, arrivalNs);
    return arrivalNs;
  }

  /** A datagram may be lost, or overtake another. */
  void transmitDatagram(Work datagram) {
    if (random.nextDouble() < noise.loss()) {
      release(datagram);
    } else {
      transmit(datagram, 0);
    }
  }

  /**
   * Runs the loop, and moves time to the next event and runs that. Returns false, with the time
   * where it was, if there is none by the limit.
   */
  boolean step(long limitNs) {
    loop.doWork();
    long arrivalNs = wire.nextNs();
    long servedNs = finishes.nextNs();
    long nextNs = Math.min(loop.nextDeadlineNs(), Math.min(arrivalNs, servedNs));
    if (nextNs > limitNs || nextNs == Loop.NEVER) {
      return false;
    }
    nowNs = Math.max(nowNs, nextNs);
    if (nextNs == arrivalNs) {
      wire.runNext();
    } else if (nextNs == servedNs) {
      finishes.runNext();
    }
    return true;
  }

  void runUntil(long limitNs) {
    while (step(limitNs)) {}
    nowNs = Math.max(nowNs, limitNs);
  }
}
