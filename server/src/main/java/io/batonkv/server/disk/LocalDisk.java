package io.batonkv.server.disk;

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
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Comparator;
import java.util.List;
import java.util.UUID;
import java.util.stream.Stream;

/** A directory of the host's file system. An interrupt closes the file that its thread is using. */
public final class LocalDisk implements Disk {
  private static final Path BOOT_ID = Path.of("/proc/sys/kernel/random/boot_id");

  private final Path directory;
  private final FileStore fileSystem;

  /** Creates the directory if need be. */
  public LocalDisk(Path directory) throws IOException {
    this.directory = directory;
    createDurably(directory.toAbsolutePath());
    fileSystem = Files.getFileStore(directory);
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
    return new LocalFile(FileChannel.open(path(name), CREATE, TRUNCATE_EXISTING, READ, WRITE));
  }

  @Override
  public File open(String name) throws IOException {
    return new LocalFile(FileChannel.open(path(name), READ, WRITE));
  }

  @Override
  public void rename(String from, String to) throws IOException {
    Files.move(path(from), path(to), StandardCopyOption.ATOMIC_MOVE);
  }

  /** A directory goes with all that it holds. */
  @Override
  public void delete(String name) throws IOException {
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

  private static void createDurably(Path directory) throws IOException {
    Path parent = directory.getParent();
    if (parent != null && !Files.isDirectory(directory)) {
      createDurably(parent);
      Files.createDirectories(directory);
      sync(parent);
    }
  }

  private static void sync(Path directory) throws IOException {
    try (FileChannel channel = FileChannel.open(directory, READ)) {
      channel.force(true);
    }
  }

  private record LocalFile(FileChannel channel) implements File {
    /** The JDK passes a heap buffer through a direct one of its size, which the thread keeps. */
    private static final int PIECE_BYTES = 256 << 10;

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
    public void close() throws IOException {
      channel.close();
    }

    private static ByteBuffer nextPiece(ByteBuffer buffer, int end) {
      return buffer.limit(Math.min(end, buffer.position() + PIECE_BYTES));
    }
  }
}
