package io.batonkv.server.ops;

import io.batonkv.client.BatonClient;
import io.batonkv.client.BatonException;
import io.batonkv.protocol.wire.Limits;
import io.batonkv.server.config.Commands;
import io.batonkv.server.config.UserFiles;
import io.batonkv.server.log.DamagedFileException;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Locale;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import org.jspecify.annotations.Nullable;

/**
 * Puts a backup's entries in a cluster, many at a time, once the whole file has verified. Each key
 * is put once, as it was at the cut.
 */
public final class Restore {
  private static final int MAX_PUTS = 512;
  private static final int BUFFER_BYTES = 256 << 10;

  /** The most that the puts in flight may hold together. A larger entry goes alone. */
  private static final int MAX_BYTES = 4 << 20;

  private record Put(CompletableFuture<Long> version, int bytes) {}

  private static final class Counter implements EntrySink {
    long entries;
    long changes;

    static Counter of(EntrySource records) throws IOException {
      Counter counter = new Counter();
      records.forEach(counter);
      return counter;
    }

    @Override
    public void accept(
        Kind kind, ByteBuffer key, ByteBuffer value, long version, long expiresAtMs) {
      if (kind == Kind.ENTRY) {
        entries++;
      } else {
        changes++;
      }
    }
  }

  private final BackupTarget target;
  private final BatonClient client;
  private final Queue<Put> puts = new ArrayDeque<>();

  /** Read when the first entry with an expiry comes. */
  private @Nullable NodeClock clock;

  private long bytesInFlight;
  private long bytesDone;
  private long entries;
  private long expired;

  private Restore(BackupTarget target, BatonClient client) {
    this.target = target;
    this.client = client;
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
    Path place = ScratchFile.defaultPlace();
    try (FileChannel copy = ScratchFile.open(place)) {
      OutputStream out = ScratchFile.writing(copy);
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
        throw new IOException(
            "cannot copy the backup to a temporary file in %s: %s; nothing was restored"
                .formatted(place, UserFiles.reason(e)),
            e);
      }
      return restore(target, name, copy);
    }
  }

  private static IOException nothingRestored(DamagedFileException cause) {
    return new IOException(
        cause.getMessage() + "; nothing was restored: give a whole file from baton backup", cause);
  }

  private static BackupTotals restore(BackupTarget target, Path file, FileChannel channel)
      throws IOException {
    EntrySource records =
        sink ->
            EntryFileReader.read(
                EntryFile.BACKUP, file, ScratchFile.readingFromStart(channel), sink);
    long changes;
    try {
      changes = Counter.of(records).changes;
    } catch (DamagedFileException e) {
      throw nothingRestored(e);
    }
    if (changes == 0) {
      return putAll(target, file, records);
    }
    try (LastChanges last = new LastChanges(changes)) {
      records.forEach(last.noting());
      EntrySource atCut = sink -> records.forEach(last.keeping(sink));
      return putAll(target, file, atCut);
    }
  }

  private static BackupTotals putAll(BackupTarget target, Path file, EntrySource atCut)
      throws IOException {
    try (BatonClient client = target.connect()) {
      return new Restore(target, client).putAll(file, atCut);
    }
  }

  private BackupTotals putAll(Path file, EntrySource atCut) throws IOException {
    try {
      atCut.forEach((kind, key, value, version, expiresAtMs) -> put(key, value, expiresAtMs));
      while (!puts.isEmpty()) {
        awaitOldest();
      }
    } catch (IOException | BatonException | CompletionException e) {
      throw new IOException(
          String.format(
              Locale.ROOT,
              "restored at least %,d of the %,d entries in %s, and then: %s; it is safe to restore again",
              entries,
              Counter.of(atCut).entries,
              file,
              Commands.reason(e)),
          e);
    }
    return new BackupTotals(entries, bytesDone, expired);
  }

  private void put(ByteBuffer key, ByteBuffer value, long expiresAtMs) throws IOException {
    int bytes = key.limit() + value.limit();
    while (puts.size() == MAX_PUTS || (!puts.isEmpty() && bytesInFlight + bytes > MAX_BYTES)) {
      awaitOldest();
    }
    Duration ttl = null;
    if (expiresAtMs != 0) {
      long nowMs = nodeTimeMs();
      if (expiresAtMs <= nowMs) {
        expired++;
        return;
      }
      ttl = Duration.ofMillis(Math.min(expiresAtMs - nowMs, Limits.MAX_TTL_MS));
    }
    puts.add(new Put(send(copyOf(key), copyOf(value), ttl), bytes));
    bytesInFlight += bytes;
  }

  private CompletableFuture<Long> send(byte[] key, byte[] value, @Nullable Duration ttl) {
    if (value.length > MAX_BYTES) {
      // It goes alone anyway, and a blocking put does not make one more copy of it.
      return CompletableFuture.completedFuture(
          ttl == null ? client.put(key, value) : client.put(key, value, ttl));
    }
    return ttl == null ? client.async().put(key, value) : client.async().put(key, value, ttl);
  }

  private void awaitOldest() {
    Put put = puts.remove();
    put.version.join();
    bytesInFlight -= put.bytes;
    bytesDone += put.bytes;
    entries++;
  }

  private long nodeTimeMs() throws IOException {
    if (clock == null) {
      clock = target.readClock();
    }
    return clock.nowMs();
  }

  private static byte[] copyOf(ByteBuffer buffer) {
    byte[] bytes = new byte[buffer.limit()];
    buffer.get(0, bytes);
    return bytes;
  }
}
