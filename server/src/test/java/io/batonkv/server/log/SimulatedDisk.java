package io.batonkv.server.log;

import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * A directory in memory that keeps only what {@link Disk} promises; a seed decides the rest. It has
 * no faults of its own: an {@link Observer} says when they strike. For one thread.
 */
public final class SimulatedDisk implements Disk {
  public static final String NO_SPACE = "No space left on device";
  public static final String SYNC_FAILED = "Input/output error";

  /** What a process asks of the disk. */
  public enum Call {
    READ,
    WRITE,
    TRUNCATE,
    SYNC,
    CREATE,
    RENAME,
    DELETE,
    SYNC_NAMES
  }

  /** How a sync ends. */
  public enum SyncOutcome {
    DONE,
    FAILED,
    /** It reports success and does nothing, which no promise can survive. */
    IGNORED
  }

  /** The world outside the process. A file goes by the name under which it was opened. */
  public interface Observer {
    /**
     * Runs while a call is under way, and may do other threads' work or {@link #kill} the process.
     * A sync does not cover what is written meanwhile.
     */
    default void during(Call call, String name) {}

    /** The name is empty for {@link #syncNames}. */
    default SyncOutcome outcomeOfSync(String name) {
      return SyncOutcome.DONE;
    }
  }

  /** Unwinds a process that has died. Every call throws it until the {@link #restart}. */
  public static final class Killed extends Error {
    private static final long serialVersionUID = 1;

    private Killed() {
      super(null, null, false, false);
    }
  }

  /** A creation has no old name, and a deletion no new one. */
  private record Naming(long number, String from, String to, SimulatedFile file) {}

  private final SplittableRandom random;
  private final Map<String, SimulatedFile> files = new TreeMap<>();
  private final Map<String, SimulatedFile> durableFiles = new TreeMap<>();
  private final List<Naming> unsynced = new ArrayList<>();
  private final List<Handle> handles = new ArrayList<>();
  private Observer observer = new Observer() {};
  private long totalBytes;
  private long fillerBytes;
  private long namings;
  private long boot = 1;
  private boolean killed;

  public SimulatedDisk(long seed, long totalBytes) {
    random = new SplittableRandom(seed);
    this.totalBytes = totalBytes;
  }

  public void observe(Observer observer) {
    this.observer = observer;
  }

  /** Ends the process. A write under way is cut short, and the cache stays. */
  public void kill() {
    killed = true;
  }

  /** Lets the next process in. The files of the last are closed. */
  public void restart() {
    killed = false;
    handles.clear();
  }

  /** Keeps any part of what was not synced, and boots again. No call may be under way. */
  public void losePower() {
    double odds = SimulatedFile.odds(random);
    unsynced.stream().filter(naming -> random.nextDouble() < odds).forEach(this::persist);
    unsynced.clear();
    files.clear();
    files.putAll(durableFiles);
    files.values().forEach(file -> file.losePower(random));
    boot++;
    restart();
  }

  /** Puts this disk in the other's machine, which has booted so often. */
  public void replace(SimulatedDisk other) {
    boot = other.boot;
  }

  public void resize(long totalBytes) {
    this.totalBytes = totalBytes;
  }

  /** Has someone else take all of the room but so many bytes. */
  public void fillLeaving(long bytes) {
    fillerBytes = Math.max(0, totalBytes - usedBytes() - bytes);
  }

  public void removeFiller() {
    fillerBytes = 0;
  }

  /** In whole sectors. A deleted file counts for as long as it is open. */
  public long usedBytes() {
    return Stream.concat(files.values().stream(), handles.stream().map(handle -> handle.file))
        .distinct()
        .mapToLong(file -> inSectors(file.size()))
        .sum();
  }

  public int openFiles() {
    return handles.size();
  }

  /** Every file as reads see it, in a map that is the caller's. */
  public Map<String, byte[]> contents() {
    Map<String, byte[]> contents = new TreeMap<>();
    files.forEach((name, file) -> contents.put(name, file.content()));
    return contents;
  }

  /** Puts a durable file in place, whatever the room and unseen by the observer. */
  public void install(String name, byte[] content) {
    SimulatedFile file = new SimulatedFile();
    file.write(ByteBuffer.wrap(content), 0, content.length);
    file.sync(file.mark());
    files.put(name, file);
    durableFiles.put(name, file);
  }

  @Override
  public Path path(String name) {
    return Path.of("simulated", name);
  }

  @Override
  public List<String> names() {
    checkAlive();
    return List.copyOf(files.keySet());
  }

  @Override
  public File create(String name) {
    enter(Call.CREATE, name);
    if (!files.containsKey(name)) {
      name(null, name, new SimulatedFile());
    }
    files.get(name).truncate(0);
    return new Handle(name, files.get(name));
  }

  @Override
  public File open(String name) throws IOException {
    checkAlive();
    return new Handle(name, existing(name));
  }

  @Override
  public void checkHolds(String name) throws IOException {
    checkAlive();
    existing(name);
  }

  @Override
  public void rename(String from, String to) throws IOException {
    enter(Call.RENAME, to);
    name(from, to, existing(from));
  }

  @Override
  public void delete(String name) {
    enter(Call.DELETE, name);
    if (files.containsKey(name)) {
      name(name, null, files.get(name));
    }
  }

  @Override
  public void syncNames() throws IOException {
    long mark = namings;
    enter(Call.SYNC_NAMES, "");
    SyncOutcome outcome = observer.outcomeOfSync("");
    if (outcome == SyncOutcome.FAILED) {
      throw new IOException(SYNC_FAILED);
    } else if (outcome == SyncOutcome.DONE) {
      unsynced.stream().filter(naming -> naming.number < mark).forEach(this::persist);
      unsynced.removeIf(naming -> naming.number < mark);
    }
  }

  @Override
  public long freeBytes() {
    return Math.max(0, totalBytes - fillerBytes - usedBytes());
  }

  @Override
  public long totalBytes() {
    return totalBytes;
  }

  @Override
  public long boot() {
    return boot;
  }

  private SimulatedFile existing(String name) throws NoSuchFileException {
    if (!files.containsKey(name)) {
      throw new NoSuchFileException(path(name).toString());
    }
    return files.get(name);
  }

  private void name(String from, String to, SimulatedFile file) {
    Naming naming = new Naming(namings++, from, to, file);
    unsynced.add(naming);
    apply(naming, files);
  }

  private void persist(Naming naming) {
    apply(naming, durableFiles);
  }

  private static void apply(Naming naming, Map<String, SimulatedFile> names) {
    if (naming.from != null) {
      names.remove(naming.from);
    }
    if (naming.to != null) {
      names.put(naming.to, naming.file);
    }
  }

  private void enter(Call call, String name) {
    checkAlive();
    observer.during(call, name);
    checkAlive();
  }

  private void checkAlive() {
    if (killed) {
      throw new Killed();
    }
  }

  private static long inSectors(long bytes) {
    return (bytes + SimulatedFile.SECTOR_BYTES - 1) & -SimulatedFile.SECTOR_BYTES;
  }

  private final class Handle implements File {
    private final String name;
    private final SimulatedFile file;

    Handle(String name, SimulatedFile file) {
      this.name = name;
      this.file = file;
      handles.add(this);
    }

    @Override
    public long size() {
      checkOpen();
      return file.size();
    }

    @Override
    public int read(ByteBuffer into, long offset) {
      checkOpen();
      enter(Call.READ, name);
      return file.read(into, offset);
    }

    @Override
    public void write(ByteBuffer from, long offset) throws IOException {
      checkOpen();
      observer.during(Call.WRITE, name);
      long room = inSectors(file.size()) + (freeBytes() & -SimulatedFile.SECTOR_BYTES) - offset;
      int count = (int) Math.max(0, Math.min(from.remaining(), room));
      file.write(from, Math.toIntExact(offset), killed ? random.nextInt(count + 1) : count);
      checkAlive();
      if (from.hasRemaining()) {
        throw new IOException(NO_SPACE);
      }
    }

    @Override
    public void truncate(long size) {
      checkOpen();
      enter(Call.TRUNCATE, name);
      file.truncate(size);
    }

    @Override
    public void sync() throws IOException {
      checkOpen();
      long mark = file.mark();
      enter(Call.SYNC, name);
      SyncOutcome outcome = observer.outcomeOfSync(name);
      if (outcome == SyncOutcome.FAILED) {
        file.failSync(mark, random);
        throw new IOException(SYNC_FAILED);
      } else if (outcome == SyncOutcome.DONE) {
        file.sync(mark);
      }
    }

    @Override
    public void checkInPlace() throws IOException {
      checkOpen();
      if (!file.equals(existing(name))) {
        throw new IOException(path(name) + " was replaced");
      }
    }

    @Override
    public File reopen() throws IOException {
      return open(name);
    }

    @Override
    public void close() {
      handles.remove(this);
    }

    private void checkOpen() {
      checkAlive();
      assertTrue(handles.contains(this), () -> name + " was used after it was closed");
    }
  }
}
