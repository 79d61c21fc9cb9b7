package io.batonkv.server.engine;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Random;

/** Numbered keys, and values whose bytes follow from the version, so that a wrong one shows. */
final class Fixtures {
  static final int MIB = 1 << 20;
  static final byte[] NONE = {};
  static final ByteBuffer NOISE = noise();

  private Fixtures() {}

  static ByteBuffer key(int number, int length) {
    ByteBuffer key = ByteBuffer.allocate(length);
    for (int i = 0; i < 3; i++) {
      key.put(i, (byte) (number >> (8 * i)));
    }
    return key;
  }

  static void put(Table table, ByteBuffer key, int version, int length) {
    table.find(key, 0, key.limit());
    table.put(version, 0, NOISE, version % 256, length);
  }

  static void remove(Table table, ByteBuffer key) {
    table.find(key, 0, key.limit());
    table.remove();
  }

  static void assertEntry(Table table, ByteBuffer key, int version, int length) {
    assertTrue(table.find(key, 0, key.limit()));
    assertEquals(version, table.version());
    ByteBuffer actual = ByteBuffer.allocate(table.valueLength());
    table.copyValue(actual, 0);
    assertEquals(NOISE.slice(version % 256, length), actual);
  }

  static String keyOf(TableWalk walk) {
    return new String(walk.key().array(), walk.keyOffset(), walk.keyLength(), ISO_8859_1);
  }

  static byte[] imageOf(Table table) throws IOException {
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    table.save(out);
    return out.toByteArray();
  }

  private static ByteBuffer noise() {
    byte[] bytes = new byte[16 * MIB + 256];
    new Random(1).nextBytes(bytes);
    return ByteBuffer.wrap(bytes);
  }
}
