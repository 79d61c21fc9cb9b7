package io.batonkv.server.table;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.region.Bucket;
import io.batonkv.protocol.region.RegionLayout;
import io.batonkv.protocol.region.RegionRecord;
import io.batonkv.protocol.region.ShardLayout;
import io.batonkv.protocol.wire.Item;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.transport.link.RegionMemory;
import java.lang.invoke.VarHandle;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** READs a region as a client does, by its own copy of the layout and the places it remembers. */
final class RemoteReader {
  enum Outcome {
    FOUND,
    ABSENT,
    ASK_THE_NODE
  }

  final Item item = new Item();
  long epoch = ClusterMap.FIRST_VERSION;
  long absence;
  long reads;
  long bytes;

  private record Pointer(long place, int bytes) {}

  private final Region region;
  private final RegionLayout layout;
  private final Map<Long, Pointer> remembered = new HashMap<>();

  RemoteReader(Region region) {
    this.region = region;
    layout = new RegionLayout(region.layout().nonce());
    learnLayout();
  }

  void learnLayout() {
    ByteBuffer changes = region.layout().changesSince(layout.version());
    try {
      layout.learn(changes, 0, changes.limit());
    } catch (ProtocolException e) {
      throw new AssertionError(e);
    }
  }

  Outcome get(Item key) {
    long keyHash = key.keyHash();
    Pointer known = remembered.get(keyHash);
    if (known != null && readRecord(known, key)) {
      return Outcome.FOUND;
    }
    long position = ShardLayout.positionOf(keyHash);
    ShardLayout buckets = layout.of(Shards.of(keyHash));
    long place = buckets.placeOf(position);
    Bucket bucket = new Bucket().wrap(read(place, buckets.bucketBytes()), 0, buckets.bucketBytes());
    if (!bucket.verifies(buckets.seed(place), layout.mask(epoch)) || bucket.isLocked()) {
      return Outcome.ASK_THE_NODE;
    }
    for (int slot = bucket.first(); slot != Bucket.NO_SLOT; slot = bucket.next(slot)) {
      if (bucket.matches(slot, position, key) && bucket.isPointer(slot)) {
        Pointer pointer = new Pointer(bucket.recordPlace(slot), bucket.recordBytes(slot));
        remembered.put(keyHash, pointer);
        return readRecord(pointer, key) ? Outcome.FOUND : Outcome.ASK_THE_NODE;
      } else if (bucket.matches(slot, position, key)) {
        bucket.read(slot, item);
        return Outcome.FOUND;
      }
    }
    absence = bucket.absence(buckets.seed(place), layout.mask(epoch));
    return bucket.isComplete() ? Outcome.ABSENT : Outcome.ASK_THE_NODE;
  }

  long countFound(List<Item> keys) {
    return keys.stream().filter(key -> get(key) == Outcome.FOUND).count();
  }

  ByteBuffer value() {
    return item.valueBuffer().slice(item.valueOffset(), item.valueLength());
  }

  private boolean readRecord(Pointer pointer, Item key) {
    ByteBuffer copy = read(pointer.place, pointer.bytes);
    return RegionRecord.verifies(
            copy, pointer.bytes, layout.recordSeed(pointer.place), layout.mask(epoch))
        && RegionRecord.read(copy, 0, item).hasKeyOf(key);
  }

  private ByteBuffer read(long place, int length) {
    reads++;
    bytes += length;
    assertEquals(place / RegionMemory.BLOCK_BYTES, (place + length - 1) / RegionMemory.BLOCK_BYTES);
    VarHandle.acquireFence();
    return ByteBuffer.allocate(length)
        .order(LITTLE_ENDIAN)
        .put(0, region.memory().pieceAt(place), RegionMemory.withinPiece(place), length);
  }
}
