package io.batonkv.server.table;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.protocol.wire.Hash;
import io.batonkv.protocol.wire.Item;
import io.batonkv.protocol.wire.Limits;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.NavigableMap;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.IntSupplier;
import java.util.function.LongUnaryOperator;
import java.util.stream.Collectors;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class ColdStoreTest {
  private static final int MIB = 1 << 20;

  /** A key is its number and a padding that depends on it. A value is a stretch of the noise. */
  private record Key(long hash, int number) implements Comparable<Key> {
    @Override
    public int compareTo(Key other) {
      int order = Long.compareUnsigned(hash, other.hash);
      return order != 0 ? order : Integer.compare(number, other.number);
    }
  }

  private record Value(int offset, int length, long version) {}

  private final Random random = new Random(1);
  private final ColdStore store = new ColdStore();
  private final NavigableMap<Key, Value> model = new TreeMap<>();
  private final ByteBuffer keyBytes = ByteBuffer.allocate(2048).order(LITTLE_ENDIAN);
  private final Item item = new Item();
  private ByteBuffer noise = noise(MIB + 256, false);
  private LongUnaryOperator hash = Hash::mix;
  private long versions;

  @AfterEach
  void close() {
    store.close();
  }

  @Test
  void agreesWithATreeMapWhileItGrowsAndShrinks() {
    // Two shards, one on each side of the sign bit, so that their indexes have many leaves.
    hash = number -> Hash.mix(number) & 0x80FF_FFFF_FFFF_FFFFL;
    for (int putPercent : new int[] {90, 10, 70, 0}) {
      for (int step = 0; step < 10_000; step++) {
        int number = random.nextInt(6_000);
        if (random.nextInt(100) < putPercent) {
          put(number, random.nextInt(1 << random.nextInt(step % 50 == 0 ? 19 : 13)));
        } else {
          remove(number);
        }
        check(random.nextInt(6_000));
        if (step % 20 == 0) {
          checkRange(hash.applyAsLong(random.nextInt(6_000)), 24 + random.nextInt(28));
        }
      }
      checkRange(0, 56);
      checkRange(Long.MIN_VALUE, 56);
    }
  }

  @Test
  void keysWithTheSameHashStayApart() {
    hash = number -> number % 2 == 0 ? -1 : -number;
    for (int number = 0; number < 1_100; number++) {
      put(number, 8);
    }
    for (int step = 0; step < 100; step++) {
      remove(random.nextInt(1_100));
      put(random.nextInt(1_200), random.nextInt(100));
      check(random.nextInt(1_200));
    }
    Set<Integer> listed = new HashSet<>();
    store.forEach(-1L << 24, -1, (key, length, expiry) -> listed.add(key.keyBuffer().getInt(0)));
    assertEquals(model.keySet().stream().map(Key::number).collect(Collectors.toSet()), listed);
    assertFalse(store.hasAny(-1L << 25, (-1L << 24) - 1));
  }

  @Test
  void overwritesThatGrowLoseNothingFromFullMaps() {
    for (int length : new int[] {0, 1, 7, 8, 200, 1_000, 3}) {
      for (int number = 0; number < 1_500; number++) {
        put(number, length);
      }
      for (int number = 0; number < 1_500; number++) {
        check(number);
      }
    }
  }

  @Test
  void memoryFollowsASuccessionOfSizes() {
    int first = 0;
    for (IntSupplier lengths :
        new IntSupplier[] {() -> 500, () -> MIB / 2, () -> random.nextInt(20_000), () -> 5_000}) {
      int end = first;
      for (long bytes = 0; bytes < 24 * MIB; end++) {
        int length = lengths.getAsInt();
        put(end, length);
        bytes += length;
      }
      checkMemory();
      for (int number = first; number < end; number++) {
        if (number % 10 != 0) {
          remove(number);
        }
      }
      checkMemory();
      first = end;
    }
    for (int number = 0; number < first; number++) {
      check(number);
      remove(number);
    }
    checkMemory();
  }

  @Test
  void holdsTheLargestValueAndCopiesAnyPart() {
    noise = noise(Limits.MAX_VALUE_BYTES + 256, true);
    for (int number = 0; number < 3; number++) {
      put(number, Limits.MAX_VALUE_BYTES);
    }
    check(0);
    check(2);
    ByteBuffer part = ByteBuffer.allocateDirect(110);
    store.copyValue(MIB + 1, 100, part, 10);
    assertEquals(noise.slice(model.get(key(2)).offset() + MIB + 1, 100), part.slice(10, 100));
    assertEquals(0, part.position());
    assertThrows(IndexOutOfBoundsException.class, () -> store.copyValue(-1, 1, part, 0));
    assertThrows(
        IndexOutOfBoundsException.class, () -> store.copyValue(Limits.MAX_VALUE_BYTES, 1, part, 0));
  }

  @Test
  void aPutThatThrowsLeavesTheOldEntry() {
    put(1, 100);
    Item beyondItsBuffer = item(1).value(noise, noise.capacity() - 50, 100).stamp(9, 9);
    assertThrows(IndexOutOfBoundsException.class, () -> store.put(key(1).hash(), beyondItsBuffer));
    check(1);
  }

  @Test
  void anInterruptedThreadIsServed() {
    Thread.currentThread().interrupt();
    try {
      put(1, MIB);
      put(1, 10);
      check(1);
      remove(1);
    } finally {
      assertTrue(Thread.interrupted());
    }
  }

  @Test
  void steadyUseAllocatesNothing() {
    store.prepareOn(Runnable::run);
    var threads = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
    ByteBuffer out = ByteBuffer.allocate(64);
    ColdStore.Visitor visitor = (key, valueLength, expiresAtMs) -> {};
    long before = 0;
    for (int step = -100; step < 10_000; step++) {
      before = step == 0 ? threads.getCurrentThreadAllocatedBytes() : before;
      long keyHash = Hash.mix(1);
      store.put(keyHash, item(1).value(noise, 0, 64));
      store.put(keyHash, item);
      assertTrue(store.find(keyHash, item));
      store.copyValue(0, 64, out, 0);
      store.forEach(keyHash & (-1L << 24), keyHash | ~(-1L << 24), visitor);
      assertTrue(store.remove(keyHash, item));
    }
    long allocated = threads.getCurrentThreadAllocatedBytes() - before;
    assertTrue(allocated < 10_000, allocated + " bytes");
  }

  @Test
  void canFirstBeUsedWhileTheJvmShutsDown() throws Exception {
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(ManagementFactory.getRuntimeMXBean().getInputArguments());
    command.addAll(List.of("-cp", System.getProperty("java.class.path"), AtExit.class.getName()));
    Process child = new ProcessBuilder(command).redirectErrorStream(true).start();
    String output = new String(child.getInputStream().readAllBytes(), UTF_8);
    assertTrue(output.contains("found: true"), output);
  }

  static final class AtExit {
    private AtExit() {}

    public static void main(String[] args) {
      Runtime.getRuntime().addShutdownHook(new Thread(AtExit::use));
    }

    private static void use() {
      try (ColdStore store = new ColdStore()) {
        Item item = new Item().key(ByteBuffer.allocate(1), 0, 1);
        store.put(0, item);
        System.out.println("found: " + store.find(0, item));
      }
    }
  }

  private void put(int number, int length) {
    Value value = new Value(random.nextInt(256), length, ++versions);
    item(number).value(noise, value.offset(), length).stamp(versions, -versions);
    store.put(key(number).hash(), item);
    model.put(key(number), value);
  }

  private void remove(int number) {
    assertEquals(model.remove(key(number)) != null, store.remove(key(number).hash(), item(number)));
  }

  private void check(int number) {
    assertEquals(model.size(), store.size());
    Value value = model.get(key(number));
    assertEquals(value != null, store.find(key(number).hash(), item(number)));
    if (value != null) {
      assertEquals(value.version(), store.version());
      assertEquals(-value.version(), store.expiresAtMs());
      ByteBuffer copy = ByteBuffer.allocate(store.valueLength());
      store.copyValue(0, copy.capacity(), copy, 0);
      assertEquals(noise.slice(value.offset(), value.length()), copy);
    }
  }

  private void checkRange(long around, int bits) {
    long first = around & (-1L << bits);
    long last = around | ~(-1L << bits);
    var expected = model.subMap(new Key(first, 0), new Key(last, Integer.MAX_VALUE));
    assertEquals(!expected.isEmpty(), store.hasAny(first, last));
    var listed = new TreeMap<Key, Value>();
    store.forEach(
        first,
        last,
        (key, valueLength, expiresAtMs) -> {
          int number = key.keyBuffer().getInt(key.keyOffset());
          assertTrue(key.hasKeyOf(item(number)));
          assertTrue(store.find(key(number).hash(), key));
          Value value = new Value(model.get(key(number)).offset(), valueLength, -expiresAtMs);
          assertEquals(null, listed.put(key(number), value));
        });
    assertEquals(expected, listed);
  }

  private void checkMemory() {
    long data = 0;
    for (var entry : model.entrySet()) {
      data += item(entry.getKey().number()).keyLength() + entry.getValue().length() + 34;
    }
    assertTrue(
        store.residentBytes() <= 1.3 * data + 4 * MIB, store.residentBytes() + " for " + data);
  }

  private Key key(int number) {
    return new Key(hash.applyAsLong(number), number);
  }

  private Item item(int number) {
    keyBytes.putInt(3, number);
    return item.key(keyBytes, 3, number % 97 == 0 ? Limits.MAX_KEY_BYTES : 4 + number % 5);
  }

  private ByteBuffer noise(int length, boolean direct) {
    ByteBuffer buffer = direct ? ByteBuffer.allocateDirect(length) : ByteBuffer.allocate(length);
    for (int at = 0; at < length; at += Long.BYTES) {
      buffer.putLong(at, Hash.mix(at));
    }
    return buffer;
  }
}
