package io.batonkv.server.raft;

import static java.util.Objects.requireNonNull;

import io.batonkv.server.log.DamagedFileException;
import io.batonkv.server.log.Disk;
import io.batonkv.server.log.LocalDisk;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.apache.ratis.proto.RaftProtos.LogEntryProto;
import org.apache.ratis.protocol.RaftGroupId;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * Ratis's own directory, for the care that Ratis does not take: it syncs no directory and no
 * snapshot that it receives, passes over errors in its file of voters, and cannot read past a torn
 * entry.
 */
final class RatisFiles {
  private static final String LOG = "current";
  private static final String SNAPSHOTS = "sm";
  private static final String INCOMING = "tmp";
  private static final String VOTERS = "raft-meta.conf";
  private static final String OPEN_SEGMENT = "log_inprogress_";

  private final Disk raft;
  private final String markName;
  private final Disk root;
  private final Disk log;
  private long markedIndex = Long.MIN_VALUE;

  RatisFiles(Path storage, RaftGroupId group) throws IOException {
    LocalDisk parent = LocalDisk.existing(requireNonNull(storage.getParent()));
    raft = parent;
    markName = storage.getFileName() + AppliedMark.SUFFIX;
    LocalDisk ofGroup =
        parent
            .subdirectory(storage.getFileName().toString())
            .subdirectory(group.getUuid().toString());
    root = ofGroup;
    log = ofGroup.subdirectory(LOG);
    root.delete(INCOMING);
    // Ratis installs a snapshot with two renames, and a crash may have come between them.
    for (String name : root.names()) {
      if (name.startsWith(SNAPSHOTS + ".tmp")) {
        if (Files.exists(root.path(SNAPSHOTS))) {
          root.delete(name);
        } else {
          root.rename(name, SNAPSHOTS);
        }
      }
    }
    ofGroup.subdirectory(SNAPSHOTS);
  }

  /** Before Ratis opens its log. {@code snapshotIndex} is -1 if there is no snapshot. */
  void recoverLog(long snapshotIndex) throws IOException {
    AppliedMark mark = AppliedMark.read(raft.path(markName));
    RaftRecovery recovery = new RaftRecovery(log, snapshotIndex);
    recovery.verify(voters(), votersFile(), mark);
    recovery.repair();
    if (mark != null) {
      markedIndex = Math.min(mark.index(), recovery.lastIndex());
    }
  }

  /** Records that the log has been applied so far. From one thread, once Ratis has started. */
  void mark(long appliedIndex) {
    if (appliedIndex <= markedIndex) {
      return;
    }
    try {
      AppliedMark mark = new AppliedMark(appliedIndex, voters());
      // Orders the files that the mark vouches for before the mark.
      syncLogNames();
      mark.write(raft, markName);
      markedIndex = appliedIndex;
    } catch (IOException e) {
      LoggerFactory.getLogger(RatisFiles.class)
          .debug("the older mark stands, and is still true", e);
    }
  }

  /** Throws if someone has taken Ratis's files away. */
  void checkInPlace() throws IOException {
    log.checkHolds(RaftRecovery.META);
  }

  /**
   * As {@link #checkInPlace}, when Ratis is about to sync entries to a segment that it has open.
   */
  void checkSegmentInPlace() throws IOException {
    checkInPlace();
    if (log.names().stream().noneMatch(name -> name.startsWith(OPEN_SEGMENT))) {
      throw new IOException(
          "the open segment in " + log.path("") + " was deleted or moved while the node ran");
    }
  }

  Path votersFile() {
    return log.path(VOTERS);
  }

  Path snapshots() {
    return root.path(SNAPSHOTS);
  }

  /** The last configuration entry that was applied, if any was. */
  @Nullable LogEntryProto voters() throws IOException {
    Path file = votersFile();
    if (!Files.exists(file)) {
      return null;
    }
    byte[] bytes = Files.readAllBytes(file);
    try {
      LogEntryProto entry = LogEntryProto.parseFrom(bytes);
      if (!RaftIds.nodes(entry.getConfigurationEntry()).isEmpty()) {
        return entry;
      }
    } catch (IOException | NumberFormatException e) {
      throw new DamagedFileException(file, 0, String.valueOf(e.getMessage()));
    }
    throw new DamagedFileException(file, 0, "it names no voter");
  }

  /** Makes durable the names of new segments, and the renames that record votes and voters. */
  void syncLogNames() throws IOException {
    // Ratis makes the log's directory anew when it first starts.
    root.syncNames();
    log.syncNames();
  }

  void syncIncomingSnapshot() throws IOException {
    try (Stream<Path> tree = Files.walk(root.path(INCOMING))) {
      for (Path path : tree.toList()) {
        try (FileChannel channel = FileChannel.open(path)) {
          channel.force(true);
        }
      }
    }
  }

  void syncInstalledSnapshot() throws IOException {
    root.syncNames();
  }
}
