package io.batonkv.server.consensus;

import io.batonkv.server.disk.DamagedFileException;
import io.batonkv.server.disk.Disk;
import io.batonkv.server.disk.LocalDisk;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.ratis.proto.RaftProtos.LogEntryProto;
import org.apache.ratis.protocol.RaftGroupId;
import org.jspecify.annotations.Nullable;

/**
 * Ratis's own directory, for the care that Ratis does not take: it syncs no directory and no
 * snapshot that it receives, and passes over errors in its file of voters.
 */
final class RatisFiles {
  private static final String LOG = "current";
  private static final String SNAPSHOTS = "sm";
  private static final String INCOMING = "tmp";
  private static final String VOTERS = "raft-meta.conf";
  private static final Pattern SEGMENT = Pattern.compile("log_(?:inprogress_)?(\\d+)(?:-\\d+)?");

  private final Disk root;
  private final Disk log;

  RatisFiles(Path storage, RaftGroupId group) throws IOException {
    root = new LocalDisk(storage.resolve(group.getUuid().toString()));
    log = new LocalDisk(root.path(LOG));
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
  }

  Path snapshots() {
    return root.path(SNAPSHOTS);
  }

  /** The last configuration entry that was applied, if any was. */
  @Nullable LogEntryProto voters() throws IOException {
    Path file = log.path(VOTERS);
    if (!Files.exists(file)) {
      return null;
    }
    byte[] bytes = Files.readAllBytes(file);
    try {
      LogEntryProto entry = LogEntryProto.parseFrom(bytes);
      if (!Ids.nodes(entry.getConfigurationEntry()).isEmpty()) {
        return entry;
      }
    } catch (IOException | NumberFormatException e) {
      throw new DamagedFileException(file, 0, String.valueOf(e.getMessage()));
    }
    throw new DamagedFileException(file, 0, "it names no voter");
  }

  /** Ratis would wait for ever for the entries between a snapshot and a log that starts later. */
  void checkLogReaches(long index) throws IOException {
    long first =
        log.names().stream()
            .map(SEGMENT::matcher)
            .filter(Matcher::matches)
            .mapToLong(name -> Long.parseLong(name.group(1)))
            .min()
            .orElse(index);
    if (first > index) {
      throw new IOException(
          "the Raft log starts at entry "
              + first
              + ", and the snapshot before it is missing from "
              + snapshots());
    }
  }

  /** Makes durable the names of new segments, and the renames that record votes and voters. */
  void syncLogNames() throws IOException {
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
