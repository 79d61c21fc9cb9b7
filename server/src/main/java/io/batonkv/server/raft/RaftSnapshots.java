package io.batonkv.server.raft;

import io.batonkv.server.log.Disk;
import io.batonkv.server.log.FileHeader;
import io.batonkv.server.log.LocalDisk;
import io.batonkv.server.raft.Register.Value;
import java.io.IOException;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.ratis.server.protocol.TermIndex;
import org.apache.ratis.server.storage.FileInfo;
import org.apache.ratis.server.storage.RaftStorage;
import org.apache.ratis.statemachine.SnapshotInfo;
import org.apache.ratis.statemachine.SnapshotRetentionPolicy;
import org.apache.ratis.statemachine.StateMachineStorage;
import org.apache.ratis.statemachine.impl.SingleFileSnapshotInfo;
import org.jspecify.annotations.Nullable;

/** The one snapshot that is kept: a sealed file of the value, named for its place in the log. */
final class RaftSnapshots implements StateMachineStorage {
  private static final FileHeader HEADER = new FileHeader("BATONREG", 1);
  private static final Pattern NAME = Pattern.compile("value-(\\d+)-(\\d+)");

  private final Path directory;
  private volatile @Nullable SingleFileSnapshotInfo latest;

  RaftSnapshots(Path directory) {
    this.directory = directory;
  }

  /** Finds the newest snapshot, and returns its value. */
  @Nullable Value load() throws IOException {
    SingleFileSnapshotInfo newest = null;
    for (String name : LocalDisk.existing(directory).names()) {
      Matcher parts = NAME.matcher(name);
      if (parts.matches()) {
        TermIndex at =
            TermIndex.valueOf(Long.parseLong(parts.group(1)), Long.parseLong(parts.group(2)));
        if (newest == null || at.getIndex() > newest.getIndex()) {
          newest = describe(name, at);
        }
      }
    }
    latest = newest;
    return newest == null
        ? null
        : Value.decode(SealedFile.read(newest.getFile().getPath(), HEADER));
  }

  void save(TermIndex at, Value value) throws IOException {
    Disk disk = LocalDisk.existing(directory);
    String name = "value-" + at.getTerm() + "-" + at.getIndex();
    SealedFile.write(disk, name, HEADER, value.encode());
    latest = describe(name, at);
    for (String other : disk.names()) {
      if (!other.equals(name)) {
        disk.delete(other);
      }
    }
  }

  @Override
  public @Nullable SnapshotInfo getLatestSnapshot() {
    return latest;
  }

  @Override
  public void init(RaftStorage storage) {}

  @Override
  public void format() {}

  @Override
  public void cleanupOldSnapshots(SnapshotRetentionPolicy policy) {}

  private SingleFileSnapshotInfo describe(String name, TermIndex at) {
    return new SingleFileSnapshotInfo(new FileInfo(directory.resolve(name), null), at);
  }
}
