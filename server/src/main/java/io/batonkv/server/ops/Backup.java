package io.batonkv.server.ops;

import io.batonkv.client.internal.Call;
import io.batonkv.client.internal.ScanCursor;
import java.io.IOException;
import java.io.OutputStream;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/**
 * Scans a cluster into a file, one page at a time. A scan misses no key that exists throughout, so
 * a file that gets its name is complete.
 */
public final class Backup {
  private record Entry(ByteBuffer key, ByteBuffer value, long version, long expiresAtMs) {}

  private final BackupSession caller;
  private final ScanCursor cursor = new ScanCursor(new byte[0], true);
  private long entries;
  private long bytes;

  private Backup(BackupSession caller) {
    this.caller = caller;
  }

  /** A failure before the backup is whole leaves any file of that name as it was. */
  public static BackupTotals take(BackupTarget target, Path file) throws IOException {
    try (OutputFile draft = new OutputFile(file);
        BackupSession caller = BackupSession.connect(target)) {
      try {
        BackupTotals totals = new Backup(caller).writeTo(draft.out());
        draft.publish();
        return totals;
      } catch (IOException e) {
        throw new IOException("cannot back up to " + file + ": " + e.getMessage(), e);
      }
    }
  }

  /** After a failure the stream lacks the end record, without which no restore accepts it. */
  public static BackupTotals stream(BackupTarget target, OutputStream out) throws IOException {
    try (BackupSession caller = BackupSession.connect(target)) {
      return new Backup(caller).writeTo(out);
    }
  }

  /** Makes a backup of entries that come from elsewhere than a running node. */
  public static void save(EntrySource entries, Path file) throws IOException {
    try (OutputFile draft = new OutputFile(file)) {
      try {
        EntryFileWriter.write(EntryFile.BACKUP, draft.out(), 0, entries);
        draft.publish();
      } catch (IOException e) {
        throw new IOException("cannot write " + file + ": " + e.getMessage(), e);
      }
    }
  }

  private BackupTotals writeTo(OutputStream out) throws IOException {
    EntryFileWriter.write(EntryFile.BACKUP, out, 0, this::scan);
    return new BackupTotals(entries, bytes, 0);
  }

  private void scan(EntrySink sink) throws IOException {
    while (!cursor.isAtEnd()) {
      for (Entry entry : caller.await(caller.start(cursor::prepare, this::readPage))) {
        entries++;
        bytes += entry.key.limit() + entry.value.limit();
        sink.accept(entry.key, entry.value, entry.version, entry.expiresAtMs);
      }
    }
  }

  private List<Entry> readPage(Call call) throws ProtocolException {
    List<Entry> page = new ArrayList<>();
    cursor.advance(
        call,
        (key, value, version, expiresAtMs) ->
            page.add(
                new Entry(ByteBuffer.wrap(key), ByteBuffer.wrap(value), version, expiresAtMs)));
    return page;
  }
}
