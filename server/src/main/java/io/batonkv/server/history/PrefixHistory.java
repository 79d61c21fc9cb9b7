package io.batonkv.server.history;

import io.batonkv.protocol.wire.Shards;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** What one worker keeps for the watchers of one prefix. */
public final class PrefixHistory {
  final byte[] prefix;
  final @Nullable ShardHistory[] shards = new ShardHistory[Shards.COUNT];

  /** That of the longest other prefix with which this one starts. */
  @Nullable PrefixHistory parent;

  /** What its shards' changes take of the heap. */
  long bytes;

  /** The latest time until which any of its shards is kept. */
  long untilMs;

  /** How many prefixes the worker had ever been given when this one was last prolonged. */
  long prolongedAt;

  PrefixHistory(byte[] prefix) {
    this.prefix = prefix;
  }

  public byte[] prefix() {
    return prefix;
  }

  /** Null unless the shard's changes are being kept at this time. */
  public @Nullable ShardHistory of(int shard, long nowMs) {
    ShardHistory history = shards[shard];
    return history != null && history.untilMs >= nowMs ? history : null;
  }

  /** Zero if the key starts with the prefix. Otherwise it is negative if the prefix sorts first. */
  int compareTo(ByteBuffer key, int offset, int length) {
    for (int i = 0; i < prefix.length; i++) {
      int difference = i == length ? 1 : Byte.compareUnsigned(prefix[i], key.get(offset + i));
      if (difference != 0) {
        return difference;
      }
    }
    return 0;
  }
}
