package io.batonkv.server.table;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.protocol.wire.Item;
import io.batonkv.protocol.wire.Shards;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;

/** Numbered keys, and values whose bytes follow from the version, so that a wrong one shows. */
final class Fixtures {
  static final int MIB = 1 << 20;
  static final ByteBuffer NOISE = noise();

  private Fixtures() {}

  static Item key(int number, int length) {
    return new Item()
        .key(ByteBuffer.allocate(length).order(LITTLE_ENDIAN).putInt(0, number), 0, length);
  }

  static int numberOf(Item key) {
    return key.keyBuffer().getInt(key.keyOffset());
  }

  /** The first keys of shard 0, which makes a large shard of few keys. */
  static List<Item> keysOfOneShard(int count, int length) {
    Item candidate = key(0, length);
    return IntStream.iterate(0, i -> i + 1)
        .filter(
            i ->
                Shards.of(candidate.key(candidate.keyBuffer().putInt(0, i), 0, length).keyHash())
                    == 0)
        .limit(count)
        .mapToObj(i -> key(i, length))
        .toList();
  }

  static void put(Table table, Item key, long version, int length) {
    put(table, key, version, length, 0);
  }

  static void put(Table table, Item key, long version, int length, long expiresAtMs) {
    table.put(
        key.keyHash(), key.value(NOISE, (int) (version % 256), length).stamp(version, expiresAtMs));
  }

  static void remove(Table table, Item key) {
    table.remove(key.keyHash(), key);
  }

  static ByteBuffer contentOf(long version, int length) {
    return NOISE.slice((int) (version % 256), length);
  }

  static void assertEntry(Table table, Item key, long version, int length) {
    assertTrue(table.find(key.keyHash(), key));
    assertEquals(version, table.version());
    ByteBuffer actual = ByteBuffer.allocate(table.valueLength());
    table.copyValue(actual, 0);
    assertEquals(contentOf(version, length), actual);
  }

  static void settle(Table table) {
    while (table.poll()) {}
  }

  private static ByteBuffer noise() {
    byte[] bytes = new byte[16 * MIB + 256];
    new Random(1).nextBytes(bytes);
    return ByteBuffer.wrap(bytes);
  }
}
