package io.batonkv.server.table;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.protocol.wire.Item;
import io.batonkv.protocol.wire.Limits;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.NavigableSet;
import java.util.SplittableRandom;
import java.util.TreeSet;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class KeyTreeTest {
  private final KeyTree tree = new KeyTree();
  private final NavigableSet<byte[]> model = new TreeSet<>(Arrays::compareUnsigned);
  private final SplittableRandom random = new SplittableRandom(Long.getLong("baton.seed", 1));

  @AfterEach
  void closingFreesEveryNode() {
    tree.close();
    assertEquals(0, tree.memoryBytes());
  }

  /** Each key is a part of an earlier one, and then up to so many new bytes. */
  @ParameterizedTest
  @CsvSource({"3, 12, 30000", "300, 600, 4000", "1024, 1024, 4000", "8, 1024, 4000"})
  void itHoldsWhatASortedSetDoesAsItGrowsAndEmpties(int newBytes, int maxBytes, int count) {
    long emptyBytes = tree.memoryBytes();
    List<byte[]> keys = new ArrayList<>(List.<byte[]>of(new byte[maxBytes]));
    for (int step = 0; !keys.isEmpty(); step++) {
      int any = random.nextInt(keys.size());
      byte[] key = variantOf(keys.get(any), newBytes, maxBytes);
      if (random.nextInt(4) < (step < count ? 3 : 1) || step < 100) {
        keys.add(key);
        model.add(key);
        tree.add(item(key));
      } else {
        model.remove(keys.get(any));
        tree.remove(item(keys.get(any)));
        keys.set(any, keys.get(keys.size() - 1));
        keys.remove(keys.size() - 1);
      }
      if (step % 16 == 0) {
        assertWalk(key, random.nextBoolean(), step % 2048 == 0 ? Integer.MAX_VALUE : 20);
      }
    }
    assertWalk(new byte[0], false, 1);
    assertEquals(emptyBytes, tree.memoryBytes());
  }

  @Test
  void aQueueOfKeysTakesAFewBytesEachHoweverLongItRuns() {
    for (int i = 0; i < 60_000; i++) {
      tree.add(item(queued(i)));
      tree.remove(item(queued(i - 10_000)));
    }
    assertTrue(tree.memoryBytes() < 5 * 10_000, tree.memoryBytes() + " bytes");
    tree.seek(new byte[0], false);
    assertTrue(tree.next());
    assertArrayEquals(queued(50_000), current());
  }

  private static byte[] queued(int number) {
    return ("a/queue/with/a/long/name/" + (1_000_000 + number)).getBytes(StandardCharsets.UTF_8);
  }

  private byte[] variantOf(byte[] old, int newBytes, int maxBytes) {
    int kept = old.length - random.nextInt(1 + Math.min(old.length, newBytes));
    int length = Math.min(maxBytes, kept + 1 + random.nextInt(newBytes));
    byte[] key = Arrays.copyOf(old, random.nextInt(500) == 0 ? Limits.MAX_KEY_BYTES : length);
    for (int i = kept; i < length; i++) {
      key[i] = (byte) (random.nextInt(8) * 32);
    }
    return key;
  }

  private void assertWalk(byte[] bound, boolean reverse, int steps) {
    Iterator<byte[]> expected =
        reverse
            ? model.headSet(bound, false).descendingIterator()
            : model.tailSet(bound, true).iterator();
    tree.seek(bound, reverse);
    for (int i = 0; i < steps && expected.hasNext(); i++) {
      assertTrue(tree.next());
      assertArrayEquals(expected.next(), current());
    }
    assertFalse(!expected.hasNext() && tree.next());
  }

  private byte[] current() {
    return Arrays.copyOf(tree.key().keyBuffer().array(), tree.key().keyLength());
  }

  private static Item item(byte[] key) {
    return new Item().key(ByteBuffer.wrap(key), 0, key.length);
  }
}
