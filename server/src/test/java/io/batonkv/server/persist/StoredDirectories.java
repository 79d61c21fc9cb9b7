package io.batonkv.server.persist;

import io.batonkv.server.simulation.Value;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.zip.ZipEntry;
import java.util.zip.ZipInputStream;

/** The stored directories stand for users' data: add one for a new format, and never edit one. */
public final class StoredDirectories {
  /** Of a node with two workers that was killed in the middle of a write. */
  static final Map<String, Value> FORMAT_2 =
      Map.of(
          "greeting", new Value("hello", 111_411_200_000_000_001L, 0),
          "empty", new Value("", 111_411_200_000_000_002L, 0),
          "\0\u00ff", new Value("\u0080".repeat(300), 111_411_200_000_000_002L, 4_810_400_000_001L),
          "early", new Value("5", 111_411_200_000_000_003L, 0),
          "overwritten", new Value("second", 111_411_200_000_000_005L, 0),
          "expired", new Value("soon", 111_411_200_000_000_005L, 1_700_003_600_003L),
          "late", new Value("7", 111_411_200_000_000_006L, 0));

  /** Of a node that was killed while its log went over the records of a key that it had deleted. */
  static final Map<String, Value> FORMAT_3 =
      Map.of(
          "early",
          new Value("in the snapshot", 111_411_200_000_000_001L, 0),
          "late",
          new Value("over old records", 111_411_200_000_000_107L, 0));

  /**
   * Of three voters, in the directories 1, 2 and 3. The third joined last, so its log has notes,
   * and stopped cleanly before "late" was written. The others were killed under {@code --fsync
   * always}, so a start finds the same in any boot.
   */
  public static final Map<String, Value> CLUSTER_1 =
      Map.of(
          "alone", new Value("before any joined", 117_847_682_190_606_337L, 0),
          "empty", new Value("", 117_847_682_190_606_338L, 0),
          "\0\u00ff", new Value("\u0080".repeat(300), 117_847_682_190_606_340L, 4_951_812_924_878L),
          "overwritten", new Value("last", 117_847_682_270_363_689L, 0),
          "counter", new Value("7", 117_847_682_270_363_690L, 0),
          "late", new Value("while one was down", 117_847_682_270_363_690L, 0));

  private static final Map<String, List<String>> NAMES =
      Map.of(
          "format-2",
          List.of(
              "baton.state",
              "journal-0.0000000004.snapshot",
              "journal-0.0000000004.log",
              "journal-0.0000000005.log",
              "journal-0.0000000006.log",
              "journal-1.0000000003.snapshot",
              "journal-1.0000000003.log",
              "journal-1.0000000004.log"),
          "format-3",
          List.of(
              "baton.state",
              "journal-0.0000000017.log",
              "journal-0.0000000017.snapshot",
              "journal-0.0000000018.log",
              "journal-0.0000000019.log",
              "journal-0.0000000020.log"));

  private StoredDirectories() {}

  /** A cluster is kept zipped, since Ratis's log is half a megabyte of much the same map. */
  public static void unzip(String archive, Path into) throws IOException {
    try (ZipInputStream in =
        new ZipInputStream(StoredDirectories.class.getResourceAsStream(archive))) {
      for (ZipEntry entry = in.getNextEntry(); entry != null; entry = in.getNextEntry()) {
        Path file = into.resolve(entry.getName());
        Files.createDirectories(file.getParent());
        Files.copy(in, file);
      }
    }
  }

  /** By name. */
  public static Map<String, byte[]> files(String directory) throws IOException {
    Map<String, byte[]> files = new TreeMap<>();
    for (String name : NAMES.get(directory)) {
      try (InputStream in = StoredDirectories.class.getResourceAsStream(directory + "/" + name)) {
        files.put(name, in.readAllBytes());
      }
    }
    return files;
  }
}
