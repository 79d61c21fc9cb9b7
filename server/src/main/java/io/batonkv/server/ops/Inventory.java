package io.batonkv.server.ops;

import io.batonkv.server.log.DamagedFileException;
import io.batonkv.server.log.Disk;
import io.batonkv.server.log.FileHeader;
import io.batonkv.server.log.FileId;
import io.batonkv.server.log.FileStreams;
import io.batonkv.server.log.LogFormat;
import io.batonkv.server.persist.DirectoryState;
import io.batonkv.server.persist.JournalFile;
import io.batonkv.server.persist.RecoveredJournal;
import io.batonkv.server.persist.SnapshotFormat;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.NoSuchFileException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.NavigableSet;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.stream.Collectors;

/**
 * Which journals hold a directory's data. The state file says so if it is sound, and otherwise the
 * journals' own files do.
 *
 * @param id the directory's, without which no record verifies
 * @param durable by journal, a position that its log is known to have reached
 */
record Inventory(long id, List<JournalFile> files, SortedMap<Integer, Long> durable) {
  static Inventory take(Disk disk, Consumer<Flaw> flaws) throws IOException {
    List<JournalFile> files =
        JournalFile.list(disk).stream()
            .filter(
                file ->
                    List.of(LogFormat.EXTENSION, SnapshotFormat.EXTENSION)
                        .contains(file.extension()))
            .toList();
    DirectoryState state = null;
    String problem;
    try {
      state = DirectoryState.read(disk);
      problem =
          disk.path(DirectoryState.FILE) + " is older than the journals, or of another directory";
    } catch (DamagedFileException e) {
      problem = String.valueOf(e.getMessage());
    } catch (NoSuchFileException e) {
      problem = disk.path(DirectoryState.FILE) + " is missing";
    }
    if (state == null && files.isEmpty()) {
      throw new IOException(disk.path("") + " holds no log or snapshot of a Baton node");
    }

    List<Long> ids = claimedIds(disk, files);
    SortedMap<Integer, Long> durable = new TreeMap<>();
    if (state != null
        && (ids.isEmpty() || ids.contains(state.id()))
        && !isOutdated(state, disk, files)) {
      for (int i = 0; i < state.journals(); i++) {
        durable.put(state.firstJournal() + i, state.ends().get(i));
      }
      return new Inventory(state.id(), files, durable);
    }
    flaws.accept(
        new Flaw(
            Flaw.Harm.NONE,
            problem
                + "; it holds no keys, but without it a journal or the end of a log may be missing unnoticed"));
    // The journals of an unfinished rewrite have higher numbers, and the same entries.
    files.forEach(file -> durable.put(file.journal(), 0L));
    return new Inventory(
        mostCommon(ids.isEmpty() ? unverifiedIds(disk, files) : ids), files, durable);
  }

  /** The numbers of a journal's files of one kind. */
  NavigableSet<Integer> numbers(int journal, String extension) {
    return files.stream()
        .filter(file -> file.journal() == journal && file.extension().equals(extension))
        .map(JournalFile::number)
        .collect(Collectors.toCollection(TreeSet::new));
  }

  private static boolean isOutdated(DirectoryState state, Disk disk, List<JournalFile> files)
      throws IOException {
    for (JournalFile file : files) {
      if (file.journal() >= state.firstJournal() + state.journals()
          && RecoveredJournal.showsUse(disk, file)) {
        return true;
      }
    }
    return false;
  }

  private static List<Long> claimedIds(Disk disk, List<JournalFile> files) throws IOException {
    List<Long> ids = new ArrayList<>();
    for (JournalFile file : files) {
      FileId id = FileId.decode(headerOf(disk, file));
      if (id != null) {
        ids.add(id.directory());
      }
    }
    return ids;
  }

  /** When every header is damaged, most may still have the id. A wrong one verifies nothing. */
  private static List<Long> unverifiedIds(Disk disk, List<JournalFile> files) throws IOException {
    List<Long> ids = new ArrayList<>();
    for (JournalFile file : files) {
      ids.add(
          ByteBuffer.wrap(Arrays.copyOf(headerOf(disk, file), FileId.END))
              .getLong(FileHeader.BYTES));
    }
    return ids;
  }

  private static byte[] headerOf(Disk disk, JournalFile file) throws IOException {
    try (Disk.File opened = new ReadableParts(disk.open(file.name()))) {
      return FileStreams.from(opened, 0).readNBytes(FileId.END);
    }
  }

  private static long mostCommon(List<Long> ids) {
    return Collections.max(ids, Comparator.comparingInt(id -> Collections.frequency(ids, id)));
  }
}
