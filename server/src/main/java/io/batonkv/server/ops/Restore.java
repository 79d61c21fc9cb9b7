package io.batonkv.server.ops;

import static java.nio.file.StandardOpenOption.DELETE_ON_CLOSE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import io.batonkv.protocol.wire.Limits;
import io.batonkv.server.config.UserFiles;
import io.batonkv.server.log.DamagedFileException;
import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Locale;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;

/** Puts a backup's entries in a cluster, many at a time, once the whole file has verified. */
public final class Restore {
  private static final int MAX_PUTS = 512;
  private static final int BUFFER_BYTES = 256 << 10;

  /** Of the puts in flight together. A larger entry goes alone. */
  private static final int MAX_BYTES = 4 << 20;

  private final BackupSession caller;
  private final NodeClock clock;

  /** Each gives the size of its entry. */
  private final Queue<CompletableFuture<Integer>> puts = new ArrayDeque<>();

  private long bytesStarted;
  private long bytesDone;
  private long entries;
  private long expired;

  private Restore(BackupSession caller) throws IOException {
    this.caller = caller;
    clock = NodeClock.ask(caller);
  }

  public static BackupTotals run(BackupTarget target, Path file) throws IOException {
    // Opened once, so that a newer backup which takes the name meanwhile is not read unverified.
    try (FileChannel channel = FileChannel.open(EntryFile.regular(file))) {
      return restore(target, file, channel);
    }
  }

  /**
   * Keeps the stream's entries in a nameless temporary file until its end has verified, so that a
   * stream that is cut short restores nothing. {@code name} is for errors.
   */
  public static BackupTotals run(BackupTarget target, Path name, InputStream in)
      throws IOException {
    Path place = Path.of(System.getProperty("java.io.tmpdir"));
    try (FileChannel copy = openNameless(place)) {
      OutputStream out = new BufferedOutputStream(Channels.newOutputStream(copy), BUFFER_BYTES);
      InputStream buffered = new BufferedInputStream(in, BUFFER_BYTES);
      try {
        EntryFileWriter.write(
            EntryFile.BACKUP,
            out,
            0,
            sink -> EntryFileReader.read(EntryFile.BACKUP, name, buffered, sink));
        out.flush();
      } catch (DamagedFileException e) {
        throw nothingRestored(e);
      } catch (IOException e) {
        throw cannotKeep(place, e);
      }
      return restore(target, name, copy);
    }
  }

  private static FileChannel openNameless(Path place) throws IOException {
    try {
      // On Linux this option removes the name at once.
      return FileChannel.open(
          Files.createTempFile(place, "baton-restore-", ".tmp"), READ, WRITE, DELETE_ON_CLOSE);
    } catch (IOException e) {
      throw cannotKeep(place, e);
    }
  }

  private static IOException cannotKeep(Path place, IOException cause) {
    return new IOException(
        "cannot copy the backup to a temporary file in %s: %s; nothing was restored"
            .formatted(place, UserFiles.reason(cause)),
        cause);
  }

  private static IOException nothingRestored(DamagedFileException cause) {
    return new IOException(
        cause.getMessage() + "; nothing was restored: give a whole file from baton backup", cause);
  }

  private static BackupTotals restore(BackupTarget target, Path file, FileChannel channel)
      throws IOException {
    long total = verify(file, channel);
    try (BackupSession caller = BackupSession.connect(target)) {
      return new Restore(caller).putAll(file, channel, total);
    }
  }

  /** Returns the number of entries. */
  private static long verify(Path file, FileChannel channel) throws IOException {
    long[] count = {0};
    try {
      read(file, channel, (key, value, version, expiresAtMs) -> count[0]++);
    } catch (DamagedFileException e) {
      throw nothingRestored(e);
    }
    return count[0];
  }

  private static void read(Path file, FileChannel channel, EntrySink sink) throws IOException {
    InputStream in =
        new BufferedInputStream(Channels.newInputStream(channel.position(0)), BUFFER_BYTES);
    EntryFileReader.read(EntryFile.BACKUP, file, in, sink);
  }

  private BackupTotals putAll(Path file, FileChannel channel, long total) throws IOException {
    try {
      read(file, channel, (key, value, version, expiresAtMs) -> put(key, value, expiresAtMs));
      while (!puts.isEmpty()) {
        awaitOldest();
      }
    } catch (IOException e) {
      throw new IOException(
          String.format(
              Locale.ROOT,
              "restored at least %,d of the %,d entries in %s, and then: %s; it is safe to restore again",
              entries,
              total,
              file,
              e.getMessage()),
          e);
    }
    return new BackupTotals(entries, bytesDone, expired);
  }

  private void put(ByteBuffer key, ByteBuffer value, long expiresAtMs) throws IOException {
    int bytes = key.limit() + value.limit();
    while (puts.size() == MAX_PUTS
        || (!puts.isEmpty() && bytesStarted - bytesDone + bytes > MAX_BYTES)) {
      awaitOldest();
    }
    long nowMs = clock.nowMs();
    if (expiresAtMs != 0 && expiresAtMs <= nowMs) {
      expired++;
      return;
    }
    long ttlMs = expiresAtMs == 0 ? 0 : Math.min(expiresAtMs - nowMs, Limits.MAX_TTL_MS);
    ByteBuffer copy = ByteBuffer.allocate(value.limit()).put(0, value, 0, value.limit());
    puts.add(caller.start(call -> call.put(key, copy, ttlMs), done -> bytes));
    bytesStarted += bytes;
  }

  private void awaitOldest() throws IOException {
    bytesDone += caller.await(puts.remove());
    entries++;
  }
}
