package io.batonkv.server.engine;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.batonkv.protocol.region.Item;
import io.batonkv.protocol.wire.ScanPage;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** Gathers the entries of one {@link ScanPage}. The table must not change meanwhile. */
final class ScanPageBuilder {
  private static final int MAX_BYTES = 256 << 10;

  /** Bounds how long a page keeps the worker from its other requests. */
  private static final int KEYS_LOOKED_AT = 4096;

  private final Table table;
  private final WritePipeline pipeline;
  private final List<byte[]> keys = new ArrayList<>();
  private int entryBytes;

  ScanPageBuilder(Table table, WritePipeline pipeline) {
    this.table = table;
    this.pipeline = pipeline;
  }

  /** How many of the table's segments it may look at. */
  long maxSegments() {
    return Math.max(1, (long) KEYS_LOOKED_AT * table.segments() / (table.size() + 1));
  }

  /**
   * Takes the key's entry, if it is live. False if there is no room, which the first always has.
   */
  boolean offer(byte[] key) {
    ByteBuffer bytes = ByteBuffer.wrap(key).order(LITTLE_ENDIAN);
    if (!table.find(bytes, 0, key.length)
        || pipeline.hasLapsed(new Item().key(bytes, 0, key.length))) {
      return true;
    }
    int more = ScanPage.entryBytes(key, table.valueLength());
    if (entryBytes > 0 && entryBytes + more > MAX_BYTES) {
      return false;
    }
    keys.add(key);
    entryBytes += more;
    return true;
  }

  int bytes(byte[] lastKey) {
    return ScanPage.headerBytes(lastKey) + entryBytes;
  }

  void put(ByteBuffer out, int offset, byte[] lastKey) {
    int at = ScanPage.putHeader(out, offset, lastKey);
    for (byte[] key : keys) {
      // Not tested for expiry again: an entry that expired just now has already been counted in.
      table.find(ByteBuffer.wrap(key), 0, key.length);
      at =
          ScanPage.putEntry(
              out, at, key, table.valueLength(), table.version(), table.expiresAtMs());
      table.copyValue(out, at);
      at += table.valueLength();
    }
  }
}
