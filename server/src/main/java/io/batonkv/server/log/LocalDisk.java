package io.batonkv.server.log;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.TRUNCATE_EXISTING;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.File;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.FileStore;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.NoSuchFileException;
import java.nio.file.OpenOption;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.Comparator;
import java.util.List;
import java.util.UUID;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A directory of the host's file system. An interrupt closes the file that its thread is using. */
public final class LocalDisk implements Disk {
  private static final Path BOOT_ID = Path.of("/proc/sys/kernel/random/boot_id");

  private final Path directory;
  private final FileStore fileSystem;
  private final boolean writable;
  private final @Nullable Inode anchor;

  /** A file, and the path that led to it when it was opened. */
  private record Inode(Path path, Object key) {
    static Inode at(Path path) throws IOException {
      return new Inode(path, Files.readAttributes(path, BasicFileAttributes.class).fileKey());
    }
  }

  /** Creates the directory if need be. */
  public LocalDisk(Path directory) throws IOException {
    this(createDurably(directory), true, null);
  }

  private LocalDisk(Path directory, boolean writable, @Nullable Inode anchor) throws IOException {
    this.directory = directory;
    this.writable = writable;
    this.anchor = anchor;
    fileSystem = Files.getFileStore(directory);
  }

  /** Never creates the directory, which someone may have deleted under a running node. */
  public static LocalDisk existing(Path directory) throws IOException {
    return new LocalDisk(directory, true, null);
  }

  /** Opens files only to read them, so it works on a file system that is mounted read-only. */
  public static LocalDisk forReading(Path directory) throws IOException {
    return new LocalDisk(directory, false, null);
  }

  /**
   * The directory for as long as it holds this very file, which the caller keeps open. Once the
   * directory has been deleted, moved, replaced or emptied, every change is refused, since the path
   * may by then lead to another node's data.
   */
  public static LocalDisk anchoredBy(Path directory, String name) throws IOException {
    return new LocalDisk(directory, true, Inode.at(directory.resolve(name)));
  }

  /** Creates the subdirectory if need be, durably, but never this directory. */
  public LocalDisk subdirectory(String name) throws IOException {
    if (!Files.isDirectory(path(name))) {
      Files.createDirectory(path(name), OwnerOnly.DIRECTORY);
    }
    syncNames();
    return existing(path(name));
  }

  @Override
  public Path path(String name) {
    return directory.resolve(name);
  }

  @Override
  public List<String> names() throws IOException {
    try (Stream<Path> files = Files.list(directory)) {
      return files.map(file -> file.getFileName().toString()).sorted().toList();
    }
  }

  @Override
  public File create(String name) throws IOException {
    checkAnchor();
    return open(name, CREATE, TRUNCATE_EXISTING, READ, WRITE);
  }

  @Override
  public File open(String name) throws IOException {
    return writable ? open(name, READ, WRITE) : open(name, READ);
  }

  @Override
  public void checkHolds(String name) throws IOException {
    checkAnchor();
    if (Files.notExists(path(name))) {
      throw lost(path(name), "deleted or moved");
    }
  }

  @Override
  public void rename(String from, String to) throws IOException {
    checkAnchor();
    Files.move(path(from), path(to), StandardCopyOption.ATOMIC_MOVE);
  }

  /** A directory goes with all that it holds. */
  @Override
  public void delete(String name) throws IOException {
    checkAnchor();
    if (Files.exists(path(name), LinkOption.NOFOLLOW_LINKS)) {
      try (Stream<Path> tree = Files.walk(path(name))) {
        for (Path path : tree.sorted(Comparator.reverseOrder()).toList()) {
          Files.deleteIfExists(path);
        }
      }
    }
  }

  @Override
  public void syncNames() throws IOException {
    sync(directory);
  }

  @Override
  public long freeBytes() throws IOException {
    return fileSystem.getUsableSpace();
  }

  @Override
  public long totalBytes() throws IOException {
    return fileSystem.getTotalSpace();
  }

  @Override
  public long boot() {
    try {
      UUID id = UUID.fromString(Files.readString(BOOT_ID).strip());
      return id.getMostSignificantBits() ^ id.getLeastSignificantBits();
    } catch (IOException | IllegalArgumentException e) {
      return UNKNOWN_BOOT;
    }
  }

  private File open(String name, OpenOption... options) throws IOException {
    FileChannel channel = OwnerOnly.open(path(name), options);
    try {
      return new LocalFile(channel, Inode.at(path(name)));
    } catch (IOException e) {
      channel.close();
      throw e;
    }
  }

  private void checkAnchor() throws IOException {
    if (anchor != null && fateOf(anchor) != null) {
      throw Files.isDirectory(directory)
          ? lost(directory, "emptied or replaced, or lost its " + anchor.path.getFileName() + ",")
          : lost(directory, "deleted or moved");
    }
  }

  /** Null if the file is in place. While it is open, no other file can be given its inode. */
  private static @Nullable String fateOf(Inode inode) throws IOException {
    try {
      return Inode.at(inode.path).equals(inode) ? null : "replaced";
    } catch (NoSuchFileException e) {
      return "deleted or moved";
    }
  }

  private static IOException lost(Path path, String fate) {
    return new IOException(
        path + " was " + fate + " while the node ran, so writes can no longer be kept");
  }

  private static Path createDurably(Path directory) throws IOException {
    Path parent = directory.toAbsolutePath().getParent();
    if (parent != null && !Files.isDirectory(directory)) {
      createDurably(parent);
      Files.createDirectories(directory, OwnerOnly.DIRECTORY);
      sync(parent);
    }
    return directory;
  }

  private static void sync(Path directory) throws IOException {
    try (FileChannel channel = FileChannel.open(directory, READ)) {
      channel.force(true);
    }
  }

  private final class LocalFile implements File {
    /** The JDK passes a heap buffer through a direct one of its size, which the thread keeps. */
    private static final int PIECE_BYTES = 256 << 10;

    private final FileChannel channel;
    private final Inode inode;

    LocalFile(FileChannel channel, Inode inode) {
      this.channel = channel;
      this.inode = inode;
    }

    @Override
    public long size() throws IOException {
      return channel.size();
    }

    @Override
    public int read(ByteBuffer into, long offset) throws IOException {
      int start = into.position();
      int end = into.limit();
      try {
        while (into.position() < end) {
          if (channel.read(nextPiece(into, end), offset + into.position() - start) < 0) {
            break;
          }
        }
      } catch (IOException e) {
        throw new IOException("cannot read " + inode.path + " (" + e + ")", e);
      } finally {
        into.limit(end);
      }
      return into.position() - start;
    }

    @Override
    public void write(ByteBuffer from, long offset) throws IOException {
      int end = from.limit();
      try {
        for (long at = offset; from.position() < end; ) {
          at += channel.write(nextPiece(from, end), at);
        }
      } finally {
        from.limit(end);
      }
    }

    @Override
    public void truncate(long size) throws IOException {
      channel.truncate(size);
    }

    @Override
    public void sync() throws IOException {
      channel.force(false);
    }

    @Override
    public void checkInPlace() throws IOException {
      String fate = fateOf(inode);
      if (fate != null) {
        checkAnchor();
        throw lost(inode.path, fate);
      }
    }

    @Override
    public File reopen() throws IOException {
      return new LocalFile(FileChannel.open(inode.path, READ), inode);
    }

    @Override
    public void close() throws IOException {
      channel.close();
    }

    private static ByteBuffer nextPiece(ByteBuffer buffer, int end) {
      return buffer.isDirect()
          ? buffer
          : buffer.limit(Math.min(end, buffer.position() + PIECE_BYTES));
    }
  }
}
