package io.batonkv.server.data;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Keeps a second node out of a directory. The kernel drops the lock when the process dies. */
final class DirectoryLock implements AutoCloseable {
  static final String FILE = "baton.lock";

  /**
   * Closing any descriptor of a file drops the whole process's POSIX lock on it, so a second node
   * in this JVM must be turned away before it opens the file.
   */
  private static final Set<Path> HELD = ConcurrentHashMap.newKeySet();

  private final Path realPath;
  private final FileChannel channel;

  private DirectoryLock(Path realPath, FileChannel channel) {
    this.realPath = realPath;
    this.channel = channel;
  }

  static DirectoryLock acquire(Path directory) throws IOException {
    Path realPath = directory.toRealPath();
    if (!HELD.add(realPath)) {
      throw inUse(directory);
    }
    FileChannel channel = null;
    try {
      channel = FileChannel.open(realPath.resolve(FILE), CREATE, WRITE);
      if (channel.tryLock() == null) {
        throw inUse(directory);
      }
      return new DirectoryLock(realPath, channel);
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
      channel.close();
    } finally {
      HELD.remove(realPath);
    }
  }

  private static IOException inUse(Path directory) {
    return new IOException(
        directory + " is in use by another node; stop that node, or give another --data-dir");
  }
}
