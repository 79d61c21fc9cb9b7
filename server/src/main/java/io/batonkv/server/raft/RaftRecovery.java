package io.batonkv.server.raft;

import io.batonkv.server.log.DamagedFileException;
import io.batonkv.server.log.Disk;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Properties;
import java.util.stream.Stream;
import org.apache.ratis.proto.RaftProtos.LogEntryProto;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Checks Ratis's log before Ratis opens it, and clears away what a crash has left. Whatever else is
 * wrong is a {@link DamagedFileException}, and changes nothing.
 */
final class RaftRecovery {
  private static final Logger LOG = LoggerFactory.getLogger(RaftRecovery.class);

  /** Ratis's file of the term and the vote. */
  static final String META = "raft-meta";

  private final Disk log;
  private final long snapshotIndex;

  /** In order, and with no gap. */
  private final List<RaftSegment> segments = new ArrayList<>();

  /** Segments with no entry, or none that the snapshot lacks. */
  private final List<RaftSegment> leftovers = new ArrayList<>();

  /** Reads the log. {@code snapshotIndex} is that of the last entry in the snapshot, or -1. */
  RaftRecovery(Disk log, long snapshotIndex) throws IOException {
    this.log = log;
    this.snapshotIndex = snapshotIndex;
    List<RaftSegment> all = new ArrayList<>();
    for (String name : log.names()) {
      RaftSegment segment = RaftSegment.read(log.path(name));
      if (segment != null) {
        (segment.isOpen() && segment.entries().isEmpty() ? leftovers : all).add(segment);
      }
    }
    all.sort(Comparator.comparingLong(RaftSegment::first));
    for (int i = 0; i < all.size(); i++) {
      add(all.get(i), i == all.size() - 1);
    }
    // Ratis would append the entry that follows the snapshot to a segment that ends before it.
    if (!segments.isEmpty() && lastSegment().last() < snapshotIndex) {
      dropSegments();
    }
  }

  /** The index of the last entry that the log or the snapshot has. */
  long lastIndex() {
    return segments.isEmpty() ? snapshotIndex : Math.max(snapshotIndex, lastSegment().last());
  }

  /** Checks the log against Ratis's other files, and against the mark. */
  void verify(@Nullable LogEntryProto voters, Path votersFile, @Nullable AppliedMark mark)
      throws IOException {
    if (mark != null || voters != null || lastIndex() >= 0) {
      checkMeta();
    }
    // A last entry that fails its checksum counts as torn, whether or not it was applied.
    if (mark != null && lastIndex() + 1 < mark.index()) {
      throw endsBefore(mark.index());
    }
    LogEntryProto marked = mark == null ? null : mark.voters();
    if (voters == null && marked != null) {
      throw new DamagedFileException(votersFile);
    }
    if (voters != null
        && Stream.concat(entries(), Stream.ofNullable(marked))
            .anyMatch(known -> contradicts(voters, known))) {
      throw new DamagedFileException(
          votersFile, 0, "it differs from the entry that it is a copy of");
    }
  }

  /**
   * It may be stopped at any step and run again. It also syncs what stays: Ratis acknowledges all
   * that it finds, though a process that was killed may not have synced its last entry.
   */
  void repair() throws IOException {
    for (RaftSegment leftover : leftovers) {
      log.delete(nameOf(leftover));
      warnIfTorn(leftover);
    }
    for (RaftSegment segment : segments) {
      try (Disk.File file = log.open(nameOf(segment))) {
        file.truncate(segment.end());
        file.sync();
      }
      warnIfTorn(segment);
      if (!segment.isOpen() && segment.last() < segment.closedAt()) {
        log.rename(nameOf(segment), "log_" + segment.first() + "-" + segment.last());
      }
    }
    log.syncNames();
  }

  private void add(RaftSegment segment, boolean isLast) throws DamagedFileException {
    // To drop entries, Ratis cuts the last segment and then renames it.
    boolean beingCut = isLast && !segment.torn() && !segment.entries().isEmpty();
    if (!segment.isOpen() && segment.last() < segment.closedAt() && !beingCut) {
      throw new DamagedFileException(
          segment.file(),
          segment.end(),
          "entry " + (segment.last() + 1) + " is cut short or fails its checksum");
    }
    boolean follows =
        !segments.isEmpty()
            && !lastSegment().isOpen()
            && lastSegment().last() + 1 == segment.first();
    if (!follows) {
      if (segment.first() > snapshotIndex + 1 || lastIndex() > snapshotIndex) {
        throw new DamagedFileException(
            segment.file(),
            0,
            "it starts at entry "
                + segment.first()
                + ", but the files before it end at entry "
                + lastIndex()
                + ", so a snapshot or a segment is missing or out of place");
      }
      dropSegments();
    }
    segments.add(segment);
  }

  private void dropSegments() {
    leftovers.addAll(segments);
    segments.clear();
  }

  /** The file has no checksum, but a voter stores a term before it takes an entry of that term. */
  private void checkMeta() throws IOException {
    Path file = log.path(META);
    if (Files.notExists(file)) {
      throw new DamagedFileException(file);
    }
    Properties meta = new Properties();
    try {
      meta.load(new ByteArrayInputStream(Files.readAllBytes(file)));
    } catch (IllegalArgumentException e) {
      throw new DamagedFileException(file, 0, "it is malformed");
    }
    String term = meta.getProperty("term", "");
    if (!term.matches("\\d{1,18}")
        || !meta.getProperty("votedFor", "?").matches("[0-9a-f]{0,16}")) {
      throw new DamagedFileException(file, 0, "it does not hold a term and a vote");
    }
    if (entries().anyMatch(entry -> entry.getTerm() > Long.parseLong(term))) {
      throw new DamagedFileException(file, 0, "its term, " + term + ", is below that of the log");
    }
  }

  /** Voters that came with a snapshot have no term, and may never have been committed. */
  private static boolean contradicts(LogEntryProto voters, LogEntryProto known) {
    return voters.getTerm() != 0
        && voters.getTerm() == known.getTerm()
        && voters.getIndex() == known.getIndex()
        && !voters.equals(known);
  }

  private DamagedFileException endsBefore(long applied) {
    RaftSegment open =
        Stream.concat(segments.stream(), leftovers.stream())
            .filter(RaftSegment::isOpen)
            .findFirst()
            .orElse(null);
    return open == null
        ? new DamagedFileException(log.path("log_inprogress_" + (lastIndex() + 1)))
        : new DamagedFileException(
            open.file(),
            open.end(),
            "the log ends at entry " + lastIndex() + ", though entry " + applied + " was applied");
  }

  private Stream<LogEntryProto> entries() {
    return segments.stream().flatMap(segment -> segment.entries().stream());
  }

  private RaftSegment lastSegment() {
    return segments.get(segments.size() - 1);
  }

  private static String nameOf(RaftSegment segment) {
    return segment.file().getFileName().toString();
  }

  private static void warnIfTorn(RaftSegment segment) {
    if (segment.torn()) {
      LOG.warn("cut a torn entry from {} at offset {}", segment.file(), segment.end());
    }
  }
}
