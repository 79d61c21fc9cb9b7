package io.batonkv.server.persist;

import io.batonkv.server.engine.WorkerState;
import io.batonkv.server.log.AtomicFile;
import io.batonkv.server.log.Disk;
import io.batonkv.server.log.FileId;
import io.batonkv.server.log.FrameGuard;
import io.batonkv.server.log.FrameWriter;
import io.batonkv.server.log.LogPosition;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;

/** Writes one snapshot's file. Closing it before it is published leaves nothing behind. */
public final class SnapshotWriter implements Closeable {
  /** One sync of a whole snapshot would hold up the log's syncs for as long as it took. */
  private static final long SYNC_EVERY_BYTES = 8 << 20;

  private final AtomicFile draft;
  private final FrameWriter out;
  private long syncedBytes;

  public SnapshotWriter(Disk disk, FileId id) throws IOException {
    draft = new AtomicFile(disk, id.name(SnapshotFormat.EXTENSION));
    out = new FrameWriter(draft.file(), FrameGuard.of(id, SnapshotFormat.HEADER));
    try {
      draft.file().write(ByteBuffer.wrap(id.encode(SnapshotFormat.HEADER)), 0);
    } catch (IOException e) {
      draft.close();
      throw e;
    }
  }

  /** Writes all of contents that are not changing, to go before a log with no records. */
  public static long writeWhole(Disk disk, FileId id, WorkerState contents) throws IOException {
    try (SnapshotWriter writer = new SnapshotWriter(disk, id)) {
      SnapshotChunk chunk = new SnapshotChunk();
      SnapshotSource source = new SnapshotSource(contents, contents::forEachRecovered, chunk);
      while (source.copy(chunk, Long.MAX_VALUE)) {
        writer.write(chunk);
      }
      source.end(chunk, LogPosition.startOf(id.number()));
      writer.write(chunk);
      writer.publish();
      return writer.bytes();
    }
  }

  /** Empties the chunk. */
  public void write(SnapshotChunk chunk) throws IOException {
    chunk.drainTo(out);
    if (bytes() - syncedBytes >= SYNC_EVERY_BYTES) {
      draft.file().sync();
      syncedBytes = bytes();
    }
  }

  public long bytes() {
    return out.offset();
  }

  /** The log must be durable up to the position in the last record. */
  public void publish() throws IOException {
    out.flush();
    draft.publish();
  }

  @Override
  public void close() throws IOException {
    draft.close();
  }
}
