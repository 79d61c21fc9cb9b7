package io.batonkv.server.engine;

import net.openhft.chronicle.bytes.BytesStore;
import net.openhft.chronicle.hash.VanillaGlobalMutableState;
import org.jspecify.annotations.Nullable;

/**
 * A map's own bookkeeping, in plain fields. Chronicle keeps it in the map for other processes to
 * see, through a class that it generates by running javac, which takes seconds at every start. No
 * other process sees a table.
 */
@SuppressWarnings("rawtypes") // Byteable declares BytesStore raw.
final class MapCounters implements VanillaGlobalMutableState {
  private int allocatedExtraTierBulks;
  private long firstFreeTierIndex;
  private long extraTiersInUse;
  private long segmentHeadersOffset;
  private long dataStoreSize;

  @Override
  public int getAllocatedExtraTierBulks() {
    return allocatedExtraTierBulks;
  }

  @Override
  public void setAllocatedExtraTierBulks(int value) {
    allocatedExtraTierBulks = value;
  }

  @Override
  public long getFirstFreeTierIndex() {
    return firstFreeTierIndex;
  }

  @Override
  public void setFirstFreeTierIndex(long value) {
    firstFreeTierIndex = value;
  }

  @Override
  public long getExtraTiersInUse() {
    return extraTiersInUse;
  }

  @Override
  public void setExtraTiersInUse(long value) {
    extraTiersInUse = value;
  }

  @Override
  public long getSegmentHeadersOffset() {
    return segmentHeadersOffset;
  }

  @Override
  public void setSegmentHeadersOffset(long value) {
    segmentHeadersOffset = value;
  }

  @Override
  public long getDataStoreSize() {
    return dataStoreSize;
  }

  @Override
  public void setDataStoreSize(long value) {
    dataStoreSize = value;
  }

  @Override
  public long addDataStoreSize(long addition) {
    dataStoreSize += addition;
    return dataStoreSize;
  }

  @Override
  public void bytesStore(BytesStore store, long offset, long length) {}

  @Override
  public @Nullable BytesStore<?, ?> bytesStore() {
    return null;
  }

  @Override
  public long offset() {
    return 0;
  }

  @Override
  public long maxSize() {
    return 0;
  }
}
