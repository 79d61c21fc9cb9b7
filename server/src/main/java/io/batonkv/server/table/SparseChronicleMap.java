package io.batonkv.server.table;

import java.io.File;
import java.io.IOException;
import java.io.RandomAccessFile;
import net.openhft.chronicle.bytes.BytesStore;
import net.openhft.chronicle.hash.VanillaGlobalMutableState;
import net.openhft.chronicle.hash.impl.PersistedChronicleHashResources;
import net.openhft.chronicle.hash.impl.util.CanonicalRandomAccessFiles;
import net.openhft.chronicle.map.ChronicleMapBuilder;
import net.openhft.chronicle.map.VanillaChronicleMap;
import org.jspecify.annotations.Nullable;

/**
 * A Chronicle map on a new sparse file that nothing else will open. This is the one class that
 * relies on Chronicle's internals, so read it against any new version of the library.
 *
 * <p>{@code createPersistedTo} prepares a file for sharing and reopening, and each step of that
 * hurts here: it reads every index page to zero it, which fills memory in proportion to the
 * capacity; it syncs the file whenever the map grows, which stalls the worker; and it closes the
 * map from a shutdown hook, while the node is still saving it.
 */
final class SparseChronicleMap extends VanillaChronicleMap<Span, Span, Void> {
  /** An insert needed another tier and could not have it. The map is as it was. */
  static final class NoRoomException extends RuntimeException {
    private static final long serialVersionUID = 1;

    NoRoomException(@Nullable Throwable cause) {
      super(null, cause, false, false);
    }
  }

  private final long tierLimit;
  private long extraTiers;

  private SparseChronicleMap(Geometry geometry) {
    super(builder(geometry));
    tierLimit = geometry.maxExtraTiers();
  }

  /** Maps {@code file}, which must be canonical and empty. */
  static SparseChronicleMap create(File file, Geometry geometry) throws IOException {
    SparseChronicleMap map = new SparseChronicleMap(geometry);
    RandomAccessFile opened = CanonicalRandomAccessFiles.acquire(file);
    PersistedChronicleHashResources resources = new PersistedChronicleHashResources(file);
    resources.setChronicleHashIdentityString(file.toString());
    try {
      map.initBeforeMapping(file, opened, 0, false);
      map.createMappedStoreAndSegments(resources);
      ReadAhead.disable(map.bsAddress(), map.sizeInBytesWithoutTiers());
      return map;
    } catch (IOException | RuntimeException e) {
      resources.releaseManually();
      throw e;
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
        .removeReturnsNull(true)
        .sparseFile(true);
  }

  @Override
  protected VanillaGlobalMutableState createGlobalMutableState() {
    return new MapCounters();
  }

  /** The holes of a new file already read as zeros. */
  @Override
  protected void zeroOutNewlyMappedChronicleMapBytes() {}

  /** Tiers are never given back, so the next one is always an untouched hole. */
  @Override
  public long allocateTier() {
    if (extraTiers == tierLimit) {
      throw new NoRoomException(null);
    }
    long tierIndex = extraTierIndexToTierIndex(extraTiers);
    try {
      // This grows and maps the file when needed, which must fail before the tier is linked.
      BytesStore<?, ?> mapping = tierBytesStore(tierIndex);
      ReadAhead.disable(mapping.addressForRead(0), mapping.capacity());
    } catch (RuntimeException e) {
      throw new NoRoomException(e);
    }
    extraTiers++;
    return tierIndex;
  }

  /** No cleaner or shutdown hook was registered, so there is none to remove. */
  @Override
  protected void cleanupOnClose() {}
}
