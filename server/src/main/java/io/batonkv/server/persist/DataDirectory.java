package io.batonkv.server.persist;

import io.batonkv.server.engine.WorkerState;
import io.batonkv.server.log.AtomicFile;
import io.batonkv.server.log.DamagedFileException;
import io.batonkv.server.log.Disk;
import io.batonkv.server.log.DiskSpace;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileSystemException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A node's data, from its start to its stop: {@link #open}, {@link #beginServing}, a {@link
 * #journal} for each worker, {@link #stop}. The caller holds the {@link DirectoryLock} throughout,
 * and closes the contents.
 */
public final class DataDirectory {
  private static final Logger LOG = LoggerFactory.getLogger(DataDirectory.class);

  /** The subfolder in which a member that repairs itself keeps its old files. */
  public static final String DAMAGED = "damaged";

  /** The file that makes a directory a member's. */
  public static final String MEMBER_FILE = "baton.node";

  /** What a new mount point holds, or a first start that died before it wrote its state. */
  private static final Set<String> NAMES_WHEN_NEW =
      Set.of("lost+found", DAMAGED, DirectoryLock.FILE, DirectoryState.FILE + AtomicFile.SUFFIX);

  private final Disk disk;
  private final DataSettings settings;
  private final DiskSpace space;
  private final List<RecoveredJournal> recovered;
  private final List<Journal> journals = new ArrayList<>();
  private final SizeHint sizeHint;
  private DirectoryState state;

  private DataDirectory(Disk disk, DataSettings settings, Recovery.Outcome outcome)
      throws IOException {
    this.disk = disk;
    this.settings = settings;
    recovered = outcome.journals();
    state = outcome.state();
    space = new DiskSpace(disk, this::liveBytes);
    sizeHint = new SizeHint(disk, settings.region());
  }

  /**
   * Recovers the data, or makes an empty store in an empty directory.
   *
   * @throws DamagedFileException with nothing changed, if a file is damaged or missing
   * @throws IOException of another class if the directory has another format or is not Baton's, or
   *     if the disk fails
   */
  public static DataDirectory open(Disk disk, DataSettings settings) throws IOException {
    try {
      DirectoryState found = inspect(disk);
      if (found == null) {
        found = DirectoryState.without(settings.newId(), Duration.ZERO);
        found.write(disk);
      }
      Recovery.Outcome outcome = new Recovery(disk, found, settings).run();
      try {
        return new DataDirectory(disk, settings, outcome);
      } catch (IOException e) {
        outcome.journals().forEach(journal -> journal.contents().close());
        throw e;
      }
    } catch (AccessDeniedException e) {
      throw new IOException(
          "cannot use " + e.getFile() + ": permission denied; check its owner and mode", e);
    } catch (FileSystemException e) {
      throw new IOException("cannot use a file of the data (" + e + ")", e);
    }
  }

  /** Refuses a directory that is not Baton's or has another format. Returns null for a new one. */
  static @Nullable DirectoryState inspect(Disk disk) throws IOException {
    List<String> names = disk.names();
    if (names.contains(DirectoryState.FILE)) {
      return DirectoryState.read(disk);
    }
    if (!JournalFile.list(disk).isEmpty()
        || names.contains(MEMBER_FILE)
        || names.contains(DiskSpace.RESERVE)) {
      throw new DamagedFileException(disk.path(DirectoryState.FILE));
    }
    for (String name : names) {
      // File servers, version control and desktops leave hidden files in any folder.
      if (!NAMES_WHEN_NEW.contains(name) && !name.startsWith(".")) {
        throw new IOException(
            "%s is not a Baton data directory: it holds %s but no %s; give an empty or new --data-dir"
                .formatted(disk.path(""), name, DirectoryState.FILE));
      }
    }
    return null;
  }

  /** The names of the files that hold the data, the state file first. */
  public static List<String> dataFiles(Disk disk) throws IOException {
    return disk.names().stream()
        .filter(name -> name.startsWith("journal-") || name.startsWith("baton."))
        .filter(name -> !name.equals(DirectoryLock.FILE) && !name.equals(MEMBER_FILE))
        .sorted(Comparator.comparing(name -> !name.equals(DirectoryState.FILE)))
        .toList();
  }

  /** By worker. */
  public List<WorkerState> contents() {
    return recovered.stream().map(RecoveredJournal::contents).toList();
  }

  /** The longest read lease from an earlier node here that a client may still hold. */
  public Duration previousLease() {
    return state.lease();
  }

  /** Once the earlier leases have ended, records that this node will give leases of this length. */
  public void beginServing(Duration lease) throws IOException {
    boolean needed = lease.compareTo(state.lease()) > 0;
    state = state.withLease(lease);
    try {
      writeState();
    } catch (IOException e) {
      if (needed) {
        throw e;
      }
      // Reads and deletes can go on. A new value's version would be above a floor that is not kept.
      LOG.warn("refusing new values for now: {}", e.getMessage());
      DirectoryState owed = state;
      space.admitNothingBefore(() -> owed.write(disk), e);
    }
    space.measure();
  }

  /** Opens the next worker's journal. */
  public Journal journal(Journal.Owner owner) throws IOException {
    Journal journal =
        new Journal(
            disk,
            DirectoryState.FILE,
            space,
            sizeHint,
            recovered.get(journals.size()),
            settings.journal(),
            owner);
    journals.add(journal);
    return journal;
  }

  /**
   * Syncs the journals, once their workers have stopped.
   *
   * @param inGoodOrder whether all of the workers did
   */
  public void stop(boolean inGoodOrder) throws IOException {
    Long[] ends = state.ends().toArray(Long[]::new);
    try {
      Parallel.forEach(journals.size(), settings.executor(), i -> ends[i] = journals.get(i).stop());
    } catch (IOException e) {
      // The system may now drop writes, as a power loss would, and the next start must allow that.
      // It must not allow the loss of what was synced, as when a log has been cut short.
      for (int i = 0; i < journals.size(); i++) {
        ends[i] = journals.get(i).synced();
      }
      tryWriteState(state.withEnds(List.of(ends), Disk.UNKNOWN_BOOT));
      throw e;
    }
    sizeHint.save();
    tryWriteState(
        inGoodOrder
            ? state.withEnds(List.of(ends), state.boot())
            : state.withEnds(state.ends(), Disk.UNKNOWN_BOOT));
  }

  private long liveBytes() {
    long bytes = settings.capacity().usedBytes() - settings.capacity().indexBytes();
    for (int i = 0; i < recovered.size(); i++) {
      bytes += SnapshotFormat.bytesBesideEntries(recovered.get(i).contents().results());
      bytes += recovered.get(i).contents().history().savedBytes();
    }
    return bytes;
  }

  private void tryWriteState(DirectoryState last) {
    state = last;
    try {
      writeState();
    } catch (IOException e) {
      LOG.warn(e.getMessage());
    }
  }

  private void writeState() throws IOException {
    try {
      try {
        state.write(disk);
      } catch (IOException e) {
        space.giveUpReserve(e);
        state.write(disk);
      }
    } catch (IOException e) {
      throw new IOException(
          "cannot write " + disk.path(DirectoryState.FILE) + ": " + e.getMessage(), e);
    }
  }
}
