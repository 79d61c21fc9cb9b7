package io.batonkv.server.ops;

import io.batonkv.client.BatonClient;
import io.batonkv.client.BatonException;
import io.batonkv.client.Entry;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Instant;

/**
 * Scans a cluster into a file, one page at a time, and then adds the changes from before the scan
 * up to a cut. A scan misses no key that is left unchanged, so together they give every key as it
 * was at the cut.
 */
public final class Backup {
  private final BatonClient client;
  private long entries;
  private long bytes;

  private Backup(BatonClient client) {
    this.client = client;
  }

  /** A failure before the backup is whole leaves any file of that name as it was. */
  public static BackupTotals take(BackupTarget target, Path file) throws IOException {
    try (OutputFile draft = new OutputFile(file);
        BatonClient client = target.connect()) {
      try {
        BackupTotals totals = new Backup(client).writeTo(draft.out(), draft.directory());
        draft.publish();
        return totals;
      } catch (IOException e) {
        throw new IOException("cannot back up to " + file + ": " + e.getMessage(), e);
      }
    }
  }

  /** After a failure the stream lacks the end record, without which no restore accepts it. */
  public static BackupTotals stream(BackupTarget target, OutputStream out) throws IOException {
    try (BatonClient client = target.connect()) {
      return new Backup(client).writeTo(out, ScratchFile.defaultPlace());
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

  private BackupTotals writeTo(OutputStream out, Path scratch) throws IOException {
    try (ChangeSpool changes = new ChangeSpool(client, scratch)) {
      EntryFileWriter.write(EntryFile.BACKUP, out, 0, sink -> copy(changes, sink));
    } catch (BatonException e) {
      throw new IOException(e.getMessage(), e);
    }
    return new BackupTotals(entries, bytes, 0);
  }

  private void copy(ChangeSpool changes, EntrySink sink) throws IOException {
    for (Entry entry : client.scan(new byte[0])) {
      changes.check();
      entries++;
      bytes += entry.key().length + entry.value().length;
      sink.accept(
          EntrySink.Kind.ENTRY,
          ByteBuffer.wrap(entry.key()),
          ByteBuffer.wrap(entry.value()),
          entry.version(),
          entry.expiresAt().map(Instant::toEpochMilli).orElse(0L));
    }
    changes.cutInto(sink);
  }
}
