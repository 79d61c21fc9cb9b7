package io.batonkv.loadgen.model;

import io.batonkv.transport.link.Loop;
import java.util.random.RandomGenerator;

/** When one thread stands still, as for a garbage collection or another process's time slice. */
final class Pauses {
  private final long lengthNs;
  private final long meanGapNs;
  private final RandomGenerator random;
  private long startNs;

  /** A length of 0 is no pauses. The gaps between them are exponential. */
  Pauses(long lengthNs, long meanGapNs, RandomGenerator random) {
    this.lengthNs = lengthNs;
    this.meanGapNs = meanGapNs;
    this.random = random;
    startNs = lengthNs == 0 ? Loop.NEVER : gapNs();
  }

  /** The end of the pause that the thread is in, or else the present. */
  long resumeNs(long nowNs) {
    while (startNs <= nowNs - lengthNs) {
      startNs += lengthNs + gapNs();
    }
    return startNs <= nowNs ? startNs + lengthNs : nowNs;
  }

  private long gapNs() {
    return (long) (random.nextExponential() * (double) meanGapNs);
  }
}
