package io.batonkv.server.data;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.server.disk.DamagedFileException;
import io.batonkv.server.disk.FileHeader;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

final class SnapshotDamageTest {
  private static final List<Entry> ENTRIES =
      List.of(
          new Entry("a", "one", 1, 0),
          new Entry("b", "two", 2, 99),
          new Entry("empty", "", 3, 0),
          new Entry("long", "x".repeat(200), 4, 0));
  private static final int FIRST_RECORD_BYTES = 22 + 1 + 3 + 4;

  private byte[] snapshot;

  @BeforeEach
  void writeSnapshot() throws IOException {
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    SnapshotWriter.write(out, 9, Entry.source(ENTRIES));
    snapshot = out.toByteArray();
  }

  @Test
  void everyFlippedBitIsRefusedAtOrBeforeItsOffset() {
    for (int bit = 0; bit < snapshot.length * 8; bit++) {
      byte[] damaged = snapshot.clone();
      damaged[bit / 8] ^= (byte) (1 << (bit % 8));
      assertTrue(refusedAt(damaged) <= bit / 8);
    }
  }

  @Test
  void everyTruncationIsRefused() {
    for (int length = 0; length < snapshot.length; length++) {
      assertTrue(refusedAt(Arrays.copyOf(snapshot, length)) <= length);
    }
  }

  @Test
  void randomOverwritesAndCutsAreRefused() {
    Random random = new Random(7);
    for (int round = 0; round < 2000; round++) {
      byte[] damaged = Arrays.copyOf(snapshot, snapshot.length - random.nextInt(2) * (round % 99));
      int start = random.nextInt(damaged.length);
      int end = Math.min(damaged.length, start + 1 + random.nextInt(40));
      for (int i = start; i < end; i++) {
        damaged[i] = round % 3 == 0 ? 0 : (byte) random.nextInt();
      }
      if (!Arrays.equals(damaged, snapshot)) {
        refusedAt(damaged);
      }
    }
  }

  @Test
  void bytesAfterTheEndAreRefused() {
    assertEquals(snapshot.length, refusedAt(Arrays.copyOf(snapshot, snapshot.length + 1)));
  }

  @Test
  void aWholeRecordInTheWrongPlaceIsRefused() {
    int second = FileHeader.BYTES + FIRST_RECORD_BYTES;
    System.arraycopy(snapshot, FileHeader.BYTES, snapshot, second, FIRST_RECORD_BYTES);
    assertEquals(second, refusedAt(snapshot));
  }

  @Test
  void aHugeLengthIsRefusedBeforeItIsAllocated() {
    ByteBuffer.wrap(snapshot).putInt(FileHeader.BYTES + 2, Integer.MAX_VALUE);
    assertEquals(FileHeader.BYTES, refusedAt(snapshot));
  }

  /** Returns the offset that the error names, and checks that only true entries got through. */
  private static long refusedAt(byte[] damaged) {
    List<Entry> seen = new ArrayList<>();
    String message =
        assertThrows(
                DamagedFileException.class,
                () ->
                    SnapshotReader.read(
                        Path.of("some.snapshot"),
                        new ByteArrayInputStream(damaged),
                        Entry.into(seen)))
            .getMessage();
    assertEquals(ENTRIES.subList(0, seen.size()), seen);
    return Long.parseLong(message.replaceAll("some.snapshot is damaged at offset (\\d+):.*", "$1"));
  }
}
