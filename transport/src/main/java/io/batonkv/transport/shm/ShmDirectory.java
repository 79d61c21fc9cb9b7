package io.batonkv.transport.shm;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;
import static java.nio.file.attribute.PosixFilePermissions.asFileAttribute;
import static java.nio.file.attribute.PosixFilePermissions.fromString;

import io.batonkv.transport.link.Endpoints;
import java.io.File;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.Locale;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A node's directory, which anyone may pass through and only its user may list. The node holds a
 * lock on one file in it, so a directory whose lock is free is a dead node's.
 *
 * <p>That file is made first and removed last, and only its lock's holder removes anything else.
 */
final class ShmDirectory implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(ShmDirectory.class);
  private static final String LOCK = "lock";
  private static final int ATTEMPTS = 16;
  private static final ByteBuffer ZEROS = ByteBuffer.allocateDirect(256 << 10).asReadOnlyBuffer();

  /**
   * The names of this process's directories, guarded by the class. A sweep must not even open their
   * locks: closing any descriptor of a file drops every lock that the process has on it.
   */
  private static final Set<Path> OWN = new HashSet<>();

  private final Path parent;
  private final Path path;
  private final FileChannel lock;

  private ShmDirectory(Path parent, Path path, FileChannel lock) {
    this.parent = parent;
    this.path = path;
    this.lock = lock;
  }

  /** Makes a new one, and removes those that this user's dead nodes have left beside it. */
  static synchronized ShmDirectory create(Path parent) throws IOException {
    try {
      Path place = parent.toAbsolutePath();
      for (int i = 0; i < ATTEMPTS; i++) {
        Path path = place.resolve(ShmFileNames.newDirectory());
        FileChannel lock = tryCreate(path);
        if (lock != null) {
          OWN.add(path.getFileName());
          sweep(place, path);
          return new ShmDirectory(place, path, lock);
        }
      }
      throw new IOException("something keeps removing it");
    } catch (IOException e) {
      throw new IOException(
          String.format(
              Locale.ROOT,
              "cannot make a directory in %s: %s; choose another place with --shm-dir",
              parent,
              ShmFileNames.withheldFrom(e)),
          e);
    }
  }

  Path newName() {
    return path.resolve(ShmFileNames.newFile());
  }

  /**
   * Makes a file and writes all of it. A page that was first touched through a mapping would, on a
   * full file system, be a SIGBUS.
   *
   * @param mode as ls shows it. The channel that is returned can write whatever it says.
   */
  FileChannel createFile(Path file, long bytes, String mode) throws IOException {
    File space = path.toFile();
    // Asked first, so that a hopeless attempt does not fill it for everyone else meanwhile.
    if (space.getTotalSpace() > 0 && space.getUsableSpace() < bytes) {
      throw new IOException("only " + space.getUsableSpace() + " bytes are free");
    }
    FileChannel channel = createPrivate(file);
    try {
      for (long at = 0; at < bytes; ) {
        at += channel.write(ZEROS.slice(0, (int) Math.min(ZEROS.capacity(), bytes - at)), at);
      }
      Files.setPosixFilePermissions(file, fromString(mode));
      return channel;
    } catch (IOException e) {
      Endpoints.close(channel);
      unlink(file);
      throw e;
    }
  }

  long freeBytes() {
    return path.toFile().getUsableSpace();
  }

  Path parent() {
    return parent;
  }

  static void unlink(Path file) {
    try {
      Files.deleteIfExists(file);
    } catch (IOException e) {
      LOG.warn("cannot remove a file from {}: {}", file.getParent(), ShmFileNames.withheldFrom(e));
    }
  }

  /** Harmless when repeated. */
  @Override
  public void close() {
    synchronized (ShmDirectory.class) {
      if (OWN.remove(path.getFileName())) {
        try (lock) {
          remove(path);
        } catch (NoSuchFileException e) {
          LOG.debug("{} was already gone", path);
        } catch (IOException e) {
          LOG.warn("cannot remove {}: {}", path, ShmFileNames.withheldFrom(e));
        }
      }
    }
  }

  /** Null if another node's sweep came between the making and the locking. */
  private static @Nullable FileChannel tryCreate(Path path) throws IOException {
    Files.createDirectory(path, asFileAttribute(fromString("rwx------")));
    FileChannel lock = null;
    try {
      lock = createPrivate(path.resolve(LOCK));
      if (lock.tryLock() != null && Files.exists(path.resolve(LOCK))) {
        Files.setPosixFilePermissions(path, fromString("rwx--x--x"));
        return lock;
      }
      lock.close();
      return null;
    } catch (NoSuchFileException swept) {
      return null;
    } catch (IOException e) {
      if (lock != null) {
        lock.close();
      }
      unlink(path.resolve(LOCK));
      unlink(path);
      throw e;
    }
  }

  private static FileChannel createPrivate(Path file) throws IOException {
    return FileChannel.open(
        file, Set.of(CREATE_NEW, READ, WRITE), asFileAttribute(fromString("rw-------")));
  }

  private static void sweep(Path parent, Path own) {
    try (DirectoryStream<Path> entries = Files.newDirectoryStream(parent)) {
      for (Path entry : entries) {
        if (ShmFileNames.isDirectory(entry.getFileName().toString())
            && !OWN.contains(entry.getFileName())) {
          removeIfDead(entry, own);
        }
      }
    } catch (IOException | DirectoryIteratorException e) {
      LOG.debug("cannot look for dead nodes' files in {}", parent, e);
    }
  }

  private static void removeIfDead(Path directory, Path own) {
    try {
      // Another user could swap what is theirs for a link to anywhere, between any two steps.
      if (!Files.isDirectory(directory, NOFOLLOW_LINKS)
          || !Files.getOwner(directory, NOFOLLOW_LINKS).equals(Files.getOwner(own))) {
        return;
      }
      try (FileChannel lock = FileChannel.open(directory.resolve(LOCK), WRITE, NOFOLLOW_LINKS)) {
        if (lock.tryLock() != null) {
          remove(directory);
          LOG.info("removed {}, which a dead node had left", directory);
        }
      } catch (NoSuchFileException e) {
        // This fails unless it is empty. A node that was just making it starts again.
        Files.delete(directory);
      }
    } catch (IOException e) {
      LOG.debug("left {} alone: {}", directory, ShmFileNames.withheldFrom(e));
    }
  }

  private static void remove(Path directory) throws IOException {
    try (DirectoryStream<Path> files = Files.newDirectoryStream(directory)) {
      for (Path file : files) {
        if (!file.endsWith(LOCK)) {
          Files.deleteIfExists(file);
        }
      }
    } catch (DirectoryIteratorException e) {
      throw new IOException("cannot list it", e);
    }
    Files.deleteIfExists(directory.resolve(LOCK));
    Files.deleteIfExists(directory);
  }
}
