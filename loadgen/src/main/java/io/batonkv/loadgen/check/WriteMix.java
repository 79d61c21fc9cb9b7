package io.batonkv.loadgen.check;

import io.batonkv.loadgen.check.ObservedRequest.Kind;
import java.time.Duration;
import java.util.List;
import java.util.SplittableRandom;

/** The ways in which a key is written. */
enum WriteMix {
  /** Every kind of write, and so often that only the key's last entry has the time to expire. */
  BUSY(0.05),

  /** As a lock is: clients keep trying to take the key, and mostly get it once it has expired. */
  LOCK(0.15);

  private static final List<Kind> KINDS =
      List.of(
          Kind.PUT,
          Kind.PUT,
          Kind.PUT_IF_ABSENT,
          Kind.COMPARE_AND_SET,
          Kind.COMPARE_AND_SET,
          Kind.DELETE,
          Kind.DELETE_VERSION,
          Kind.INCREMENT,
          Kind.INCREMENT,
          Kind.INCREMENT,
          Kind.EXPIRE,
          Kind.PERSIST,
          Kind.GET_AND_EXPIRE);

  /** A node learns the cluster's time with its lease, so it may be off by about as long. */
  private static final double TOLERANCE_LEASES = 1;

  private static final double MAX_LOCK_LEASES = 8;

  /** At the default lease this is five minutes, so some last entries outlive the check. */
  private static final double MAX_BUSY_LEASES = 600;

  /** A loop's mean pause between calls, which leaves a small machine time for the nodes. */
  final double pauseLeases;

  WriteMix(double pauseLeases) {
    this.pauseLeases = pauseLeases;
  }

  Kind drawKind(SplittableRandom random) {
    if (this == BUSY) {
      return KINDS.get(random.nextInt(KINDS.size()));
    }
    // Now and then the lock is renewed, released, or counted up.
    return switch (random.nextInt(150)) {
      case 0 -> Kind.COMPARE_AND_SET;
      case 1 -> Kind.DELETE_VERSION;
      case 2 -> Kind.INCREMENT;
      case 3 -> Kind.EXPIRE;
      case 4 -> Kind.GET_AND_EXPIRE;
      default -> Kind.PUT_IF_ABSENT;
    };
  }

  boolean putsForATime(SplittableRandom random) {
    return this == LOCK || random.nextBoolean();
  }

  TimeToLive drawTtl(SplittableRandom random, CheckSettings settings) {
    double leases = random.nextDouble(this == BUSY ? MAX_BUSY_LEASES : MAX_LOCK_LEASES);
    Duration ttl = Duration.ofMillis(1 + settings.leases(leases).toMillis());
    return new TimeToLive(ttl.toNanos(), settings.leases(TOLERANCE_LEASES).toNanos());
  }
}
