package io.batonkv.server.crash;

import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.client.BatonClient;
import io.batonkv.client.StoreFullException;
import io.batonkv.transport.link.Rig;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.Stream;

/** The entries with which one thread fills a node, through a client that outlives restarts. */
final class Stock implements AutoCloseable {
  static final int LARGEST_STEP_BYTES = 128 << 10;

  private static final int KEYS = 400;
  private static final int REFUSALS = 30;
  private static final int ENTRY_OVERHEAD_BYTES = 64;

  private final AcknowledgedWrites ledger = new AcknowledgedWrites();
  private final List<ExpectedValue> keys = Stream.generate(ledger::newKey).limit(KEYS).toList();
  private final SplittableRandom random = new SplittableRandom(1);
  private final BatonClient client;

  Stock(KillableNode node) {
    client = node.connect(Rig.PATIENCE);
  }

  /** As {@code --max-data} counts them. */
  long bytes() {
    return present().mapToLong(key -> key.key.length + length(key) + ENTRY_OVERHEAD_BYTES).sum();
  }

  /** Every write must be accepted, in time. */
  void growTo(long bytes) throws Exception {
    while (bytes() < bytes) {
      ExpectedValue key = anyKey();
      putWhenThereIsRoom(key, length(key) + step());
    }
  }

  /** Overwrites with ever longer values, of which some must be refused below the limit. */
  void growUntilRefused(long limitBytes) {
    for (int refusals = 0; refusals < REFUSALS; ) {
      ExpectedValue key = anyKey();
      refusals += tryPut(key, length(key) + step()) ? 0 : 1;
      assertTrue(bytes() <= limitBytes, "the node took " + bytes() + " bytes");
    }
  }

  /** Keeps the sizes. A write may be refused while the node makes room, but not for good. */
  void overwrite(long bytes) throws Exception {
    List<ExpectedValue> present = present().toList();
    for (long written = 0; written < bytes; ) {
      ExpectedValue key = present.get(random.nextInt(present.size()));
      putWhenThereIsRoom(key, length(key));
      written += length(key);
    }
  }

  void deleteDownTo(long bytes) {
    while (bytes() > bytes) {
      AcknowledgedWrites.delete(client, anyKey());
    }
  }

  /** By GET and by scan: accepted writes and deletes show, and refused writes do not. */
  void assertIntact() {
    keys.forEach(key -> AcknowledgedWrites.read(client, key));
    ledger.audit(client);
  }

  @Override
  public void close() {
    client.close();
  }

  private void putWhenThereIsRoom(ExpectedValue key, int length) throws Exception {
    Rig.eventually("room for " + length + " bytes beside " + bytes(), () -> tryPut(key, length));
  }

  private boolean tryPut(ExpectedValue key, int length) {
    try {
      AcknowledgedWrites.put(client, key, Rig.randomBytes(length, random.nextLong()));
      return true;
    } catch (StoreFullException e) {
      return false;
    }
  }

  /** Of every order of magnitude, from zero. */
  private int step() {
    return random.nextInt(LARGEST_STEP_BYTES >> random.nextInt(16));
  }

  private ExpectedValue anyKey() {
    return keys.get(random.nextInt(KEYS));
  }

  private Stream<ExpectedValue> present() {
    return keys.stream().filter(key -> key.value() != null);
  }

  private static int length(ExpectedValue key) {
    return key.value() == null ? 0 : key.value().length;
  }
}
