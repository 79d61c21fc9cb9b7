package io.batonkv.server.crash;

import io.batonkv.client.BatonClient;
import io.batonkv.client.OutcomeUnknownException;
import io.batonkv.transport.link.Rig;
import java.util.SplittableRandom;
import java.util.stream.Stream;

/** One thread's seeded mix of writes, to keys that no other thread writes. */
final class Writer {
  private static final int KEYS = 300;

  /** The keys at multiples of this are counters. */
  private static final int COUNTER_STRIDE = 8;

  private final AcknowledgedWrites ledger;
  private final BatonClient client;
  private final SplittableRandom random;
  private final ExpectedValue[] keys;

  Writer(AcknowledgedWrites ledger, BatonClient client, SplittableRandom random) {
    this.ledger = ledger;
    this.client = client;
    this.random = random;
    keys = Stream.generate(ledger::newKey).limit(KEYS).toArray(ExpectedValue[]::new);
  }

  void writeOne() {
    // Skewed, so that some keys stay as they are through several snapshots and restarts.
    int index = (int) (KEYS * Math.pow(random.nextDouble(), 4));
    ExpectedValue key = keys[index];
    int choice = random.nextInt(100);
    try {
      if (choice < 15) {
        AcknowledgedWrites.delete(client, key);
      } else if (index % COUNTER_STRIDE == 0) {
        AcknowledgedWrites.increment(client, key, random.nextLong(1, 1L << 40));
      } else if (choice < 45) {
        AcknowledgedWrites.compareAndSet(client, key, value());
      } else {
        AcknowledgedWrites.put(client, key, value());
      }
    } catch (OutcomeUnknownException e) {
      // It could overtake any later write, so from here on its key is only read.
      keys[index] = ledger.newKey();
      throw e;
    }
  }

  private byte[] value() {
    int perMille = random.nextInt(1000);
    int bound;
    if (perMille < 50) {
      bound = 1;
    } else if (perMille < 750) {
      bound = 256;
    } else if (perMille < 950) {
      bound = 8 << 10;
    } else {
      bound = perMille < 998 ? 300 << 10 : 3 << 20;
    }
    return Rig.randomBytes(random.nextInt(bound), random.nextLong());
  }
}
