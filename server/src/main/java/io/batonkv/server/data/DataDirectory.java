package io.batonkv.server.data;

import io.batonkv.server.backup.EntryFileReader;
import io.batonkv.server.backup.EntryFileWriter;
import io.batonkv.server.backup.EntrySink;
import io.batonkv.server.backup.EntrySource;
import io.batonkv.server.disk.FileHeader;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.function.LongSupplier;
import java.util.stream.Stream;

/**
 * A node's directory, held from start to stop: {@link #load}, {@link #markRunning}, serve, {@link
 * #save}, {@link #close}.
 *
 * <pre>
 *  baton.lock      empty; locked while a node has the directory
 *  baton.state     how the last node stopped ({@link RunState})
 *  baton.snapshot  the entries at the last clean stop
 *  scratch/        the running node's tables; never read by a later one
 * </pre>
 */
public final class DataDirectory implements AutoCloseable {
  static final String STATE = "baton.state";
  static final String SNAPSHOT = "baton.snapshot";
  private static final FileHeader SNAPSHOT_HEADER = new FileHeader("BATONSNP", 1);
  private static final String SCRATCH = "scratch";

  /** What a new mount point holds, or a first start that died before it wrote its state. */
  private static final Set<String> NAMES_WHEN_NEW =
      Set.of("lost+found", DirectoryLock.FILE, DurableFiles.draftOf(Path.of(STATE)).toString());

  private final Path directory;
  private final boolean temporary;
  private final DirectoryLock lock;
  private final RunState previous;
  private final LongSupplier clockNs;
  private final long lockedAtNs;
  private Duration ownLease = Duration.ZERO;
  private boolean hasSnapshot;
  private boolean loadIncomplete;
  private boolean closed;

  private DataDirectory(Path directory, boolean temporary, DirectoryLock lock, LongSupplier clockNs)
      throws IOException {
    this.directory = directory;
    this.temporary = temporary;
    this.lock = lock;
    this.clockNs = clockNs;
    lockedAtNs = clockNs.getAsLong();
    previous = inspect(directory);
    hasSnapshot = previous.hasSnapshot() || Files.exists(directory.resolve(SNAPSHOT));
  }

  /**
   * Opens a directory, creating it if need be, and clears its stale scratch files.
   *
   * @throws IOException with nothing changed, if the directory is in use, has a newer format, or
   *     holds something other than Baton's data
   */
  public static DataDirectory open(Path directory) throws IOException {
    return open(directory, false, System::nanoTime);
  }

  /** Opens a new directory that {@link #close} removes. */
  public static DataDirectory temporary() throws IOException {
    return open(Files.createTempDirectory("baton-"), true, System::nanoTime);
  }

  static DataDirectory open(Path directory, boolean temporary, LongSupplier clockNs)
      throws IOException {
    try {
      DurableFiles.createDirectories(directory);
      // Locking creates a file, so refuse first. Only a look under the lock is final, though.
      inspect(directory);
      DirectoryLock lock = DirectoryLock.acquire(directory);
      try {
        DataDirectory opened = new DataDirectory(directory, temporary, lock, clockNs);
        opened.prepare();
        return opened;
      } catch (IOException | RuntimeException e) {
        lock.close();
        throw e;
      }
    } catch (FileSystemException e) {
      throw new IOException(
          "cannot use "
              + directory
              + " for data ("
              + e
              + "); give a --data-dir that is a directory this user can write",
          e);
    }
  }

  public boolean isTemporary() {
    return temporary;
  }

  /** An empty directory for the tables. */
  public Path scratch() {
    return directory.resolve(SCRATCH);
  }

  /** False when the previous node died without saving. True for a new directory. */
  public boolean stoppedCleanly() {
    return !previous.running();
  }

  /** The longest read lease from an earlier node here that a client may still hold. */
  public Duration previousLease() {
    return previous.lease();
  }

  /** Records durably that this node is about to serve, with read leases of up to {@code lease}. */
  public void markRunning(Duration lease) throws IOException {
    requireWritable();
    ownLease = longer(ownLease, lease);
    writeState(true);
  }

  /**
   * Replays the snapshot, if there is one, and changes no file. After a failure the sink may hold
   * some of the entries, and this object refuses to write.
   *
   * @return the highest version ever issued, as saved; 0 without a snapshot
   */
  public long load(EntrySink sink) throws IOException {
    if (!hasSnapshot) {
      return 0;
    }
    loadIncomplete = true;
    Path file = directory.resolve(SNAPSHOT);
    if (Files.notExists(file)) {
      throw new IOException(
          file
              + " is missing, though a node saved it; restore it from a copy, or move the data"
              + " directory away to start empty");
    }
    try (InputStream in = new BufferedInputStream(Files.newInputStream(file), 256 << 10)) {
      long highestVersion = EntryFileReader.read(SNAPSHOT_HEADER, file, in, sink);
      loadIncomplete = false;
      return highestVersion;
    } catch (FileSystemException e) {
      throw new IOException("cannot read " + file + " (" + e + "); check its owner and mode", e);
    }
  }

  /** Replaces the snapshot and marks the stop clean. A failure never leaves half a snapshot. */
  public void save(long highestVersion, EntrySource source) throws IOException {
    requireWritable();
    DurableFiles.replace(
        directory.resolve(SNAPSHOT),
        out -> EntryFileWriter.write(SNAPSHOT_HEADER, out, highestVersion, source));
    hasSnapshot = true;
    writeState(false);
  }

  /** Removes the scratch files, or all of a temporary directory, and releases the lock. */
  @Override
  public void close() throws IOException {
    if (closed) {
      return;
    }
    closed = true;
    try (lock) {
      deleteTree(temporary ? directory : scratch());
    }
  }

  private static RunState inspect(Path directory) throws IOException {
    List<String> names;
    try (Stream<Path> files = Files.list(directory)) {
      names = files.map(file -> file.getFileName().toString()).sorted().toList();
    }
    if (names.contains(STATE)) {
      return RunState.read(directory.resolve(STATE));
    }
    for (String name : names) {
      if (!NAMES_WHEN_NEW.contains(name)) {
        throw new IOException(
            directory
                + " is not a Baton data directory: it holds "
                + name
                + " but no "
                + STATE
                + "; give an empty or new --data-dir");
      }
    }
    return RunState.NEW;
  }

  private void prepare() throws IOException {
    if (Files.notExists(directory.resolve(STATE))) {
      previous.write(directory.resolve(STATE));
    }
    Files.deleteIfExists(DurableFiles.draftOf(directory.resolve(SNAPSHOT)));
    deleteTree(scratch());
    Files.createDirectory(scratch());
  }

  private void requireWritable() {
    if (closed) {
      throw new IllegalStateException(directory + " is closed; open it again to write to it");
    }
    if (loadIncomplete) {
      throw new IllegalStateException(
          "the snapshot in " + directory + " did not load, so writing would lose data; stop");
    }
  }

  private void writeState(boolean running) throws IOException {
    // A node that stops soon after its start passes on the earlier nodes' leases with its own.
    // They were all granted before the lock was taken; twice their length allows for clock drift.
    Duration held = Duration.ofNanos(clockNs.getAsLong() - lockedAtNs);
    boolean outlived = held.compareTo(previous.lease().multipliedBy(2)) >= 0;
    Duration lease = outlived ? ownLease : longer(ownLease, previous.lease());
    new RunState(running, hasSnapshot, lease).write(directory.resolve(STATE));
  }

  private static Duration longer(Duration a, Duration b) {
    return a.compareTo(b) >= 0 ? a : b;
  }

  private static void deleteTree(Path root) throws IOException {
    if (Files.notExists(root, LinkOption.NOFOLLOW_LINKS)) {
      return;
    }
    try (Stream<Path> tree = Files.walk(root)) {
      for (Path path : tree.sorted(Comparator.reverseOrder()).toList()) {
        Files.delete(path);
      }
    }
  }
}
