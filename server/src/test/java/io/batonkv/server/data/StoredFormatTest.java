package io.batonkv.server.data;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The stored directories stand for users' data: add one for a new format, and never edit one. */
final class StoredFormatTest {
  @Test
  void opensADirectoryOfFormat1(@TempDir Path directory) throws IOException {
    for (String name : List.of("baton.state", "baton.snapshot")) {
      try (InputStream stored = getClass().getResourceAsStream("format-1/" + name)) {
        Files.copy(stored, directory.resolve(name));
      }
    }
    List<Entry> entries = new ArrayList<>();
    try (DataDirectory data = DataDirectory.open(directory)) {
      assertTrue(data.stoppedCleanly());
      assertEquals(Duration.ofMillis(1500), data.previousLease());
      assertEquals(5_000_000_000L, data.load(Entry.into(entries)));
    }
    assertEquals(
        List.of(
            new Entry("greeting", "hello", 1, 0),
            new Entry("empty", "", 2, 0),
            new Entry("\0\u00ff", "\u0080".repeat(300), 4_999_999_999L, 4_102_444_800_000L)),
        entries);
  }
}
