package io.batonkv.server.engine;

import io.batonkv.protocol.wire.Item;
import io.batonkv.protocol.wire.ScanPage;
import io.batonkv.protocol.wire.ShardSet;
import io.batonkv.protocol.wire.Status;
import io.batonkv.server.table.KeyList;
import io.batonkv.server.table.Table;
import io.batonkv.server.time.ExpiryClock;
import java.nio.ByteBuffer;
import java.util.BitSet;

/**
 * The entries of one {@link ScanPage}. It first chooses them, so that the reply's size is known,
 * and then writes them. The table must not change in between.
 */
final class PageBuilder {
  static final int MAX_BYTES = 256 << 10;

  private final Table table;
  private final WritePipeline pipeline;
  private final ExpiryClock clock;
  private final KeyList keys = new KeyList();
  private int bytes;
  private boolean withValues;

  PageBuilder(Table table, WritePipeline pipeline, ExpiryClock clock) {
    this.table = table;
    this.pipeline = pipeline;
    this.clock = clock;
  }

  void begin(boolean withValues) {
    this.withValues = withValues;
    keys.clear();
    bytes = 0;
  }

  /**
   * Takes the entry of a key that the table has, if it is live. Returns false if there is no room,
   * which the first always has.
   */
  boolean offer(long keyHash, Item key) {
    find(keyHash, key);
    if (pipeline.hasLapsed(key)) {
      return true;
    }
    int more = ScanPage.entryBytes(key.keyLength(), valueLength());
    if (bytes > 0 && bytes + more > MAX_BYTES) {
      return false;
    }
    keys.add(keyHash, key);
    bytes += more;
    return true;
  }

  int replyBytes(byte[] mark) {
    return ShardSet.BYTES + ScanPage.headerBytes(mark) + bytes;
  }

  void reply(ReplyTarget target, long number, BitSet shards, byte[] mark) {
    int at = target.reply(Status.OK, number, replyBytes(mark));
    ByteBuffer out = target.buffer();
    at = ScanPage.putHeader(out, ShardSet.put(out, at, shards), mark);
    while (keys.next()) {
      Item key = keys.key();
      // Not tested for expiry again: an entry that expired just now has already been counted in.
      find(keys.keyHash(), key);
      long expiresAtMs = clock.toWallMs(table.expiresAtMs());
      at = ScanPage.putEntry(out, at, key.keyLength(), valueLength(), table.version(), expiresAtMs);
      key.copyKey(out, at);
      if (withValues) {
        table.copyValue(out, at + key.keyLength());
      }
      at += key.keyLength() + valueLength();
    }
  }

  private int valueLength() {
    return withValues ? table.valueLength() : 0;
  }

  private void find(long keyHash, Item key) {
    boolean found = table.find(keyHash, key);
    assert found : "a page has a key that the table lacks";
  }
}
