package io.batonkv.server.ops;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.server.log.DamagedFileException;
import io.batonkv.server.log.FileHeader;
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

final class EntryFileDamageTest {
  private static final List<BackedUpEntry> ENTRIES =
      List.of(
          new BackedUpEntry("a", "one", 1, 0),
          new BackedUpEntry("b", "two", 2, 99),
          new BackedUpEntry("empty", "", 3, 0),
          new BackedUpEntry("long", "x".repeat(200), 4, 0));
  private static final int FIRST_RECORD_BYTES = 22 + 1 + 3 + 4;

  private byte[] file;

  @BeforeEach
  void writeFile() throws IOException {
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    EntryFileWriter.write(EntryFile.BACKUP, out, 9, BackedUpEntry.source(ENTRIES));
    file = out.toByteArray();
  }

  @Test
  void everyFlippedBitIsRefusedAtOrBeforeItsOffset() {
    for (int bit = 0; bit < file.length * 8; bit++) {
      byte[] damaged = file.clone();
      damaged[bit / 8] ^= (byte) (1 << (bit % 8));
      assertTrue(refusedAt(damaged) <= bit / 8);
    }
  }

  @Test
  void everyTruncationIsRefused() {
    for (int length = 0; length < file.length; length++) {
      assertTrue(refusedAt(Arrays.copyOf(file, length)) <= length);
    }
  }

  @Test
  void randomOverwritesAndCutsAreRefused() {
    Random random = new Random(7);
    for (int round = 0; round < 2000; round++) {
      byte[] damaged = Arrays.copyOf(file, file.length - random.nextInt(2) * (round % 99));
      int start = random.nextInt(damaged.length);
      int end = Math.min(damaged.length, start + 1 + random.nextInt(40));
      for (int i = start; i < end; i++) {
        damaged[i] = round % 3 == 0 ? 0 : (byte) random.nextInt();
      }
      if (!Arrays.equals(damaged, file)) {
        refusedAt(damaged);
      }
    }
  }

  @Test
  void bytesAfterTheEndAreRefused() {
    assertEquals(file.length, refusedAt(Arrays.copyOf(file, file.length + 1)));
  }

  @Test
  void aWholeRecordInTheWrongPlaceIsRefused() {
    int second = FileHeader.BYTES + FIRST_RECORD_BYTES;
    System.arraycopy(file, FileHeader.BYTES, file, second, FIRST_RECORD_BYTES);
    assertEquals(second, refusedAt(file));
  }

  @Test
  void aHugeLengthIsRefusedBeforeItIsAllocated() {
    ByteBuffer.wrap(file).putInt(FileHeader.BYTES + 2, Integer.MAX_VALUE);
    assertEquals(FileHeader.BYTES, refusedAt(file));
  }

  /** Returns the offset that the error names, and checks that only true entries got through. */
  private static long refusedAt(byte[] damaged) {
    List<BackedUpEntry> seen = new ArrayList<>();
    String message =
        assertThrows(
                DamagedFileException.class,
                () ->
                    EntryFileReader.read(
                        EntryFile.BACKUP,
                        Path.of("some.backup"),
                        new ByteArrayInputStream(damaged),
                        BackedUpEntry.into(seen)))
            .getMessage();
    assertEquals(ENTRIES.subList(0, seen.size()), seen);
    return Long.parseLong(message.replaceAll("some.backup is damaged at offset (\\d+):.*", "$1"));
  }
}
