package io.batonkv.server.engine;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static org.junit.jupiter.api.Assertions.assertSame;

import io.batonkv.protocol.wire.Item;
import io.batonkv.server.log.KeyChange;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;

final class UncommittedChangesTest {
  private static final int KEYS = 6;

  /** Commits take the oldest, and refusals the newest. */
  @Test
  void eachKeyFindsItsOwnLatestChangeThoughHashesCollide() {
    SplittableRandom random = new SplittableRandom(1);
    UncommittedChanges uncommitted = new UncommittedChanges();
    List<PendingWrite> pending = new ArrayList<>();
    for (int step = 0; step < 5000; step++) {
      if (random.nextInt(12) >= pending.size()) {
        pending.add(write(random.nextInt(KEYS)));
        uncommitted.add(pending.get(pending.size() - 1));
      } else {
        uncommitted.remove(pending.remove(random.nextBoolean() ? 0 : pending.size() - 1));
      }
      for (int key = 0; key < KEYS; key++) {
        KeyChange latest = null;
        for (PendingWrite write : pending) {
          latest = write.change.item().version() == key ? write.change : latest;
        }
        assertSame(latest, uncommitted.findLatest(item(key), hashOf(key)));
      }
    }
  }

  private static PendingWrite write(int key) {
    PendingWrite write = new PendingWrite();
    write.keyHash = hashOf(key);
    write.change.encode(
        ByteBuffer.allocate(100).order(LITTLE_ENDIAN), 0, KeyChange.Kind.PUT, item(key));
    return write;
  }

  /** The version tells the test which key it is. */
  private static Item item(int key) {
    return new Item().key(ByteBuffer.wrap(new byte[] {(byte) key}), 0, 1).stamp(key, 0);
  }

  private static long hashOf(int key) {
    return key % 2;
  }
}
