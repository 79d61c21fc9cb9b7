package io.batonkv.server.engine;

import static io.batonkv.server.engine.Fixtures.MIB;
import static io.batonkv.server.engine.Fixtures.NOISE;
import static io.batonkv.server.engine.Fixtures.assertEntry;
import static io.batonkv.server.engine.Fixtures.imageOf;
import static io.batonkv.server.engine.Fixtures.key;
import static io.batonkv.server.engine.Fixtures.put;
import static io.batonkv.server.engine.Fixtures.remove;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.zip.CRC32C;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

final class TableImageTest {
  private final RationedPosix posix = new RationedPosix();
  private final Random random = new Random(1);

  @AfterEach
  void everythingIsUnmapped() {
    assertEquals(0, posix.mappedBytes());
  }

  @Test
  void aLoadedTableHoldsTheSameAndGoesOnWorking() throws IOException {
    int entries = 20_000;
    byte[] image;
    try (Table table = Table.create(MIB, 1)) {
      put(table, key(0, 5), 7, 16 * MIB);
      for (int i = 0; i < entries; i++) {
        put(table, key(i, 4), i, i % 300);
      }
      // This empties each segment's first tier, and leaves holes in the second.
      for (int i = 0; i < entries / 2; i++) {
        remove(table, key(i, 4));
      }
      image = imageOf(table);
    }
    try (Table table = load(image)) {
      assertArrayEquals(image, imageOf(table));
      put(table, key(1, 5), 8, MIB);
      for (int i = 0; i < entries / 2; i++) {
        assertFalse(table.find(key(i, 4), 0, 4));
        put(table, key(i, 4), i, i % 300);
      }
      for (int i = 0; i < entries; i++) {
        assertEntry(table, key(i, 4), i, i % 300);
      }
      assertEntry(table, key(0, 5), 7, 16 * MIB);
      assertEntry(table, key(1, 5), 8, MIB);
      assertEquals(entries + 2, table.size());
    }
  }

  @Test
  void loadingReadsExactlyWhatWasSaved() throws IOException {
    for (int entries : new int[] {0, 1, 400}) {
      byte[] image = sample(entries);
      InputStream in = new ByteArrayInputStream(Arrays.copyOf(image, image.length + 9));
      try (Table table = Table.load(in, MIB, 1)) {
        assertEquals(entries, table.size());
        assertEquals(entries == 0 ? Long.MAX_VALUE : 1000, table.earliestExpiryMs());
        assertEquals(9, in.available());
      }
    }
  }

  @Test
  void anImageGrowsWithTheDataAndNotWithTheCapacity() throws IOException {
    try (Table table = Table.create(1L << 30, 1)) {
      for (int i = 0; i < 1000; i++) {
        put(table, key(i, 16), i, 100);
      }
      assertTrue(imageOf(table).length < 2 * table.bytes());
    }
  }

  @Test
  void anImageOfAnotherShapeIsRefused() throws IOException {
    InputStream in = new ByteArrayInputStream(sample(10));
    Exception e = assertThrows(IOException.class, () -> Table.load(in, MIB, 2, posix.api()));
    assertTrue(
        e.getMessage().matches(".*chronicle=20.*segments=2 .*segments=1 .*"), e.getMessage());
  }

  @Test
  void anImageCutOrChangedAnywhereIsRefused() throws IOException {
    byte[] image = sample(400);
    List<Integer> places = new ArrayList<>(List.of(image.length - 1));
    for (int start : frameStarts(image)) {
      for (int at = Math.max(0, start - 4); at < start + 5; at++) {
        places.add(at);
      }
    }
    random.ints(100, 0, image.length).forEach(places::add);
    for (int at : places) {
      assertThrows(IOException.class, () -> load(Arrays.copyOf(image, at)), "cut at " + at);
      byte[] changed = image.clone();
      changed[at] ^= (byte) (1 << random.nextInt(8));
      assertThrows(IOException.class, () -> load(changed), "changed at " + at);
    }
  }

  @Test
  void aFrameInThePlaceOfAnotherIsRefused() throws IOException {
    byte[] image = sample(400);
    List<Integer> starts = frameStarts(image);
    int length = starts.get(4) - starts.get(3);
    assertEquals(length, starts.get(3) - starts.get(2));
    System.arraycopy(image, starts.get(2), image, starts.get(3), length);
    assertThrows(IOException.class, () -> load(image));
  }

  @Test
  void wrongNumbersUnderRightChecksumsNeverTakeLoadOutOfBounds() throws IOException {
    byte[] image = sample(4);
    int body = frameStarts(image).get(1) + Integer.BYTES;
    int refused = 0;
    for (int at = body; at < body + 100; at++) {
      for (int number : new int[] {-2, Integer.MAX_VALUE, random.nextInt(20_000)}) {
        byte[] changed = image.clone();
        littleEndian(changed).putInt(at, number);
        reseal(changed);
        try {
          load(changed).close();
        } catch (IOException e) {
          assertFalse(e.getMessage().contains("checksum"), e.getMessage());
          refused++;
        }
      }
    }
    assertTrue(refused > 100, refused + " refused");
  }

  private Table load(byte[] image) throws IOException {
    return Table.load(new ByteArrayInputStream(image), MIB, 1, posix.api());
  }

  private byte[] sample(int entries) throws IOException {
    try (Table table = Table.create(MIB, 1)) {
      for (int i = 0; i < entries; i++) {
        table.find(key(i, 4), 0, 4);
        table.put(i, 1000 + i, NOISE, 0, random.nextInt(6000));
      }
      return imageOf(table);
    }
  }

  private static List<Integer> frameStarts(byte[] image) {
    List<Integer> starts = new ArrayList<>();
    for (int at = 0; at < image.length; at += 2 * Integer.BYTES + littleEndian(image).getInt(at)) {
      starts.add(at);
    }
    return starts;
  }

  private static void reseal(byte[] image) {
    CRC32C checksum = new CRC32C();
    for (int start : frameStarts(image)) {
      int covered = Integer.BYTES + littleEndian(image).getInt(start);
      checksum.update(image, start, covered);
      littleEndian(image).putInt(start + covered, (int) checksum.getValue());
    }
  }

  private static ByteBuffer littleEndian(byte[] bytes) {
    return ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
  }
}
