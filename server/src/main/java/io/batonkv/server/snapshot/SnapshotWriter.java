package io.batonkv.server.snapshot;

import io.batonkv.server.disk.Disk;
import io.batonkv.server.disk.Draft;
import io.batonkv.server.disk.FileId;
import io.batonkv.server.disk.FrameWriter;
import io.batonkv.server.log.Position;
import io.batonkv.server.store.Contents;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;

/** Writes one snapshot's file. Closing it before it is published leaves nothing behind. */
public final class SnapshotWriter implements Closeable {
  /** One sync of a whole snapshot would hold up the log's syncs for as long as it took. */
  private static final long SYNC_EVERY_BYTES = 8 << 20;

  private final Draft draft;
  private final FrameWriter out;
  private long syncedBytes;

  public SnapshotWriter(Disk disk, FileId id) throws IOException {
    draft = new Draft(disk, id.name(SnapshotFormat.EXTENSION));
    out = new FrameWriter(draft.file()::write, id, FileId.END);
    try {
      draft.file().write(ByteBuffer.wrap(id.encode(SnapshotFormat.HEADER)), 0);
    } catch (IOException e) {
      draft.close();
      throw e;
    }
  }

  /** Writes all of contents that are not changing, to go before a log with no records. */
  public static long writeWhole(Disk disk, FileId id, Contents contents) throws IOException {
    try (SnapshotWriter writer = new SnapshotWriter(disk, id)) {
      Chunk chunk = new Chunk();
      SnapshotSource source = new SnapshotSource(contents, chunk);
      while (source.copy(chunk, Long.MAX_VALUE)) {
        writer.write(chunk);
      }
      source.end(chunk, Position.startOf(id.number()));
      writer.write(chunk);
      writer.publish();
      return writer.bytes();
    }
  }

  /** Empties the chunk. */
  public void write(Chunk chunk) throws IOException {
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
