package io.batonkv.server.persist;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import io.batonkv.server.log.DamagedFileException;
import io.batonkv.server.log.Disk;
import io.batonkv.server.log.LocalDisk;
import io.batonkv.server.log.OwnerOnly;
import java.io.Closeable;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** Keeps a second node out of a directory. The kernel drops the lock when the process dies. */
public final class DirectoryLock implements Closeable {
  static final String FILE = "baton.lock";

  /**
   * Closing any descriptor of a file drops the whole process's POSIX lock on it, so a second node
   * in this JVM must be turned away before it opens the file.
   */
  private static final Set<Path> HELD = ConcurrentHashMap.newKeySet();

  private final Path realPath;
  private final @Nullable FileChannel channel;

  private final Disk disk;

  private DirectoryLock(Disk disk, Path realPath, @Nullable FileChannel channel) {
    this.disk = disk;
    this.realPath = realPath;
    this.channel = channel;
  }

  /**
   * Creates the directory if need be, and closes it to other users. One that is not Baton's, or has
   * another format, is left unchanged. A damaged one is locked, so that its owner can repair it.
   */
  public static DirectoryLock acquire(Path directory) throws IOException {
    try {
      // Locking creates a file, so refuse first. Only a look under the lock is final, though.
      refuseIfForeign(new LocalDisk(directory));
      return lock(directory, false);
    } catch (FileSystemException e) {
      throw new IOException(
          "cannot use %s for data (%s); give a --data-dir that is a directory this user can write"
              .formatted(directory, e),
          e);
    }
  }

  /** Keeps nodes out while the directory is read, and creates nothing. */
  public static DirectoryLock acquireToRead(Path directory) throws IOException {
    return lock(directory, true);
  }

  /** It refuses every change once {@code baton.lock} is no longer in the directory. */
  public Disk disk() {
    return disk;
  }

  private static void refuseIfForeign(Disk disk) throws IOException {
    try {
      DataDirectory.inspect(disk);
    } catch (DamagedFileException expected) {
      // It is Baton's, and opening the data reports the damage.
    }
  }

  private static DirectoryLock lock(Path directory, boolean toRead) throws IOException {
    Path realPath = directory.toRealPath();
    if (!HELD.add(realPath)) {
      throw inUse(directory, toRead);
    }
    FileChannel channel = null;
    try {
      Path file = realPath.resolve(FILE);
      if (!toRead) {
        channel = OwnerOnly.open(file, CREATE, WRITE);
      } else if (Files.exists(file)) {
        channel = FileChannel.open(file, READ);
      }
      if (channel != null && channel.tryLock(0, Long.MAX_VALUE, toRead) == null) {
        throw inUse(directory, toRead);
      }
      if (!toRead) {
        DirectoryModes.narrow(realPath);
      }
      Disk disk = toRead ? LocalDisk.forReading(directory) : LocalDisk.anchoredBy(directory, FILE);
      return new DirectoryLock(disk, realPath, channel);
    } catch (IOException | RuntimeException e) {
      if (channel != null) {
        channel.close();
      }
      HELD.remove(realPath);
      throw e;
    }
  }

  @Override
  public void close() throws IOException {
    try {
      if (channel != null) {
        channel.close();
      }
    } finally {
      HELD.remove(realPath);
    }
  }

  private static IOException inUse(Path directory, boolean toRead) {
    return new IOException(
        toRead
            ? directory + " is in use by a node; stop it first, or copy its data with baton backup"
            : directory
                + " is in use by another node, or by baton salvage; stop that, or give another --data-dir");
  }
}
