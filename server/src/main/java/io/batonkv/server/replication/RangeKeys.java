package io.batonkv.server.replication;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.batonkv.protocol.wire.Item;
import io.batonkv.server.table.Table;
import java.nio.ByteBuffer;
import java.util.LinkedHashSet;
import java.util.Set;

/** The keys that a shard had in one range of positions, and that a merge has yet to deal with. */
final class RangeKeys {
  private static final ByteBuffer EMPTY = ByteBuffer.allocate(0);

  private final Set<ByteBuffer> keys = new LinkedHashSet<>();
  private final Item item = new Item();

  boolean isEmpty() {
    return keys.isEmpty();
  }

  void clear() {
    keys.clear();
  }

  void gather(Table table, int shard, long from, long to) {
    table.forEach(
        shard,
        from,
        to,
        (keyHash, key, expiresAtMs) -> {
          ByteBuffer copy = ByteBuffer.allocate(key.keyLength()).order(LITTLE_ENDIAN);
          key.copyKey(copy, 0);
          keys.add(copy);
        });
  }

  void remove(Item key) {
    if (!keys.isEmpty()) {
      keys.remove(key.keyBuffer().slice(key.keyOffset(), key.keyLength()));
    }
  }

  /** Removes one, and returns it as an item with no value, which is valid until the next call. */
  Item take() {
    ByteBuffer key = keys.iterator().next();
    keys.remove(key);
    return item.key(key, 0, key.capacity()).value(EMPTY, 0, 0).stamp(0, 0);
  }
}
