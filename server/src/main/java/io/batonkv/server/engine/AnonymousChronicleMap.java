package io.batonkv.server.engine;

import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.nio.ByteOrder;
import net.openhft.chronicle.algo.hashing.LongHashFunction;
import net.openhft.chronicle.bytes.BytesStore;
import net.openhft.chronicle.core.OS;
import net.openhft.chronicle.hash.VanillaGlobalMutableState;
import net.openhft.chronicle.hash.impl.InMemoryChronicleHashResources;
import net.openhft.chronicle.hash.impl.VanillaChronicleHash;
import net.openhft.chronicle.map.ChronicleMapBuilder;
import net.openhft.chronicle.map.VanillaChronicleMap;

/**
 * A Chronicle map in a table's {@link TableMemory}. This class, {@link Tier}, {@link Lookup} and
 * {@link Prefetcher} rely on Chronicle's internals, so read them against any new version of the
 * library.
 *
 * <p>The builder's own {@code create} does not serve: it takes the whole capacity from {@code
 * malloc}, it writes every index page to zero it, it limits the extra tiers, and it closes the map
 * from a shutdown hook, while the node is still saving it.
 */
final class AnonymousChronicleMap extends VanillaChronicleMap<Span, Span, Void> {
  private static final LongHashFunction KEY_HASH = LongHashFunction.xx_r39();

  private final TableMemory memory;
  private long extraTiers;

  AnonymousChronicleMap(TableMemory memory, Geometry geometry) {
    super(builder(geometry));
    this.memory = memory;
    adopt(newStore(sizeInBytesWithoutTiers()));
  }

  static long hashOf(Span key) {
    return key.hash(KEY_HASH);
  }

  /** The part of a hash that a segment's index keeps. */
  long tagOf(long hash) {
    return hashLookup.maskUnsetKey(hashSplitting.segmentHash(hash));
  }

  /** Everything that decides where this map keeps an entry. The hash's library has own versions. */
  String layout() {
    return String.join(
        " ",
        "chronicle=" + persistedDataVersion(),
        "order=" + ByteOrder.nativeOrder(),
        "hash=" + Long.toHexString(KEY_HASH.hashLong(1)),
        "segments=" + actualSegments,
        "chunks=" + actualChunksPerSegmentTier + "x" + chunkSize,
        "slots=" + tierHashLookupCapacity + "x" + tierHashLookupSlotSize,
        "keyBits=" + tierHashLookupKeyBits);
  }

  /** Makes the pages of this range resident. */
  void populate(long address, int bytes) {
    long intoPage = address % OS.pageSize();
    memory.populate(address - intoPage, intoPage + bytes);
  }

  /**
   * Tiers are never given back, so the next one is always untouched. Chronicle links it only after
   * this returns, so a refusal of memory leaves the map as it was.
   */
  @Override
  public long allocateTier() {
    if (extraTiers == tierBulkOffsets.size() * tiersInBulk) {
      tierBulkOffsets.add(new TierBulkData(newStore(tiersInBulk * tierSize), 0));
    }
    return extraTierIndexToTierIndex(extraTiers++);
  }

  @Override
  protected VanillaGlobalMutableState createGlobalMutableState() {
    return new MapCounters();
  }

  /** New memory already reads as zeros. */
  @Override
  protected void zeroOutNewlyMappedChronicleMapBytes() {}

  /** No cleaner or shutdown hook was registered, so there is none to remove. */
  @Override
  protected void cleanupOnClose() {}

  private BytesStore<?, ?> newStore(long bytes) {
    return BytesStore.wrap(memory.map(bytes), bytes);
  }

  /** Does what {@code createInMemoryStoreAndSegments} does after its {@code malloc}. */
  private void adopt(BytesStore<?, ?> store) {
    try {
      Field resources = VanillaChronicleHash.class.getDeclaredField("resources");
      resources.setAccessible(true);
      resources.set(this, new InMemoryChronicleHashResources());
      Method create =
          VanillaChronicleHash.class.getDeclaredMethod("createStoreAndSegments", BytesStore.class);
      create.setAccessible(true);
      create.invoke(this, store);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("this is not the Chronicle Map that Baton was built with", e);
    }
  }

  private static ChronicleMapBuilder<Span, Span> builder(Geometry geometry) {
    Span.Marshaller marshaller = new Span.Marshaller();
    return ChronicleMapBuilder.of(Span.class, Span.class)
        .keyReaderAndDataAccess(marshaller, marshaller)
        .valueReaderAndDataAccess(marshaller, marshaller)
        .entryAndValueOffsetAlignment(1)
        .actualSegments(geometry.segments())
        .entriesPerSegment(Geometry.ENTRIES_PER_TIER)
        .actualChunkSize(geometry.chunkBytes())
        .actualChunksPerSegmentTier(geometry.chunksPerTier())
        .checksumEntries(false)
        .putReturnsNull(true)
        .removeReturnsNull(true);
  }
}
