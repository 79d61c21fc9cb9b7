package io.batonkv.server.raft;

import static java.util.Objects.requireNonNull;

import io.batonkv.server.log.DamagedFileException;
import io.batonkv.server.log.Disk;
import io.batonkv.server.log.FileHeader;
import io.batonkv.server.log.LocalDisk;
import io.batonkv.server.raft.RatisRegister.Settings;
import io.batonkv.server.raft.Register.Value;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * Which group a directory belongs to. Writing this one file is what founds a group or enters a new
 * generation, so a crash leaves either done or not begun. The body of the file is:
 *
 * <pre>
 *  0             8                16         24
 *  +-------------+----------------+----------+---------------------------------+
 *  | cluster u64 | generation u64 | node u64 | the first value, on the founder |   big-endian
 *  +-------------+----------------+----------+---------------------------------+
 * </pre>
 *
 * @param storage the directory that is given to Ratis, which need not exist yet
 * @param seed the group's first value, if this node founded it
 */
record GroupFile(Path storage, @Nullable Value seed) {
  private static final FileHeader HEADER = new FileHeader("BATONGRP", 1);
  private static final String NAME = "group";
  private static final String STORAGE_PREFIX = "generation-";

  /** Founds the group if {@code initial} is given and the directory holds nothing of it yet. */
  static GroupFile establish(Settings settings, @Nullable Value initial) throws IOException {
    Path directory = settings.directory().toAbsolutePath().normalize();
    Disk disk =
        LocalDisk.existing(requireNonNull(directory.getParent()))
            .subdirectory(directory.getFileName().toString());
    String storageName = STORAGE_PREFIX + settings.generation();
    Path storage = disk.path(storageName);
    GroupFile groupFile = read(settings, disk, storage);
    if (groupFile == null || (initial != null && groupFile.isUnused())) {
      groupFile = new GroupFile(storage, initial);
      groupFile.write(settings, disk);
    }
    for (String name : disk.names()) {
      if (name.startsWith(STORAGE_PREFIX)
          && !name.equals(storageName)
          && !name.equals(storageName + AppliedMark.SUFFIX)) {
        disk.delete(name);
      }
    }
    return groupFile;
  }

  /** Whether this node has never had a part in the group. */
  boolean isUnused() {
    return seed == null
        && !Files.exists(storage)
        && !Files.exists(Path.of(storage + AppliedMark.SUFFIX));
  }

  /** Returns null if the directory is new, or of an earlier generation. */
  private static @Nullable GroupFile read(Settings settings, Disk disk, Path storage)
      throws IOException {
    Path file = disk.path(NAME);
    if (!Files.exists(file)) {
      if (disk.names().stream().anyMatch(name -> name.startsWith(STORAGE_PREFIX))) {
        throw new DamagedFileException(file);
      }
      return null;
    }
    ByteBuffer body = SealedFile.read(file, HEADER);
    long cluster = body.getLong();
    long generation = body.getLong();
    long node = body.getLong();
    if (cluster != settings.clusterId() || node != settings.self()) {
      throw new IOException(
          String.format(
              "%s belongs to node %x of cluster %x, not to node %x of cluster %x; use another directory",
              settings.directory(), node, cluster, settings.self(), settings.clusterId()));
    }
    if (generation > settings.generation()) {
      throw new IOException(
          String.format(
              "%s holds generation %d of the cluster, and cannot go back to generation %d",
              settings.directory(), generation, settings.generation()));
    }
    if (generation < settings.generation()) {
      return null;
    }
    return new GroupFile(storage, body.hasRemaining() ? Value.decode(body) : null);
  }

  private void write(Settings settings, Disk disk) throws IOException {
    byte[] value = seed == null ? new byte[0] : seed.encode();
    ByteBuffer body = ByteBuffer.allocate(3 * Long.BYTES + value.length);
    body.putLong(settings.clusterId()).putLong(settings.generation()).putLong(settings.self());
    SealedFile.write(disk, NAME, HEADER, body.put(value).array());
  }
}
