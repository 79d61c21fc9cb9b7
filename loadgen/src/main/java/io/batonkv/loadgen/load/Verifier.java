package io.batonkv.loadgen.load;

import java.nio.ByteBuffer;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.atomic.AtomicReferenceArray;
import org.jspecify.annotations.Nullable;

/**
 * The checks of {@code --verify}. Each returns what is wrong, or null. Thread-safe.
 *
 * <p>A key's <em>floor</em> is the highest version that any finished operation has written or seen.
 * An operation notes the floor before it starts, and linearizability forbids it to end below that.
 */
final class Verifier {
  // Pages, because inserts add keys without end.
  private static final int PAGE_BITS = 17;
  private static final int PAGE_KEYS = 1 << PAGE_BITS;

  private final AtomicReferenceArray<@Nullable AtomicLongArray> floors =
      new AtomicReferenceArray<>(1 << PAGE_BITS);
  private final int valueBytes;

  Verifier(int valueBytes) {
    this.valueBytes = valueBytes;
  }

  long floor(long key) {
    return page(key).get(slot(key));
  }

  @Nullable String checkValue(long key, ByteBuffer buffer, int offset, int length) {
    if (length != valueBytes) {
      return Keys.name(key) + " has a value of " + length + " bytes, not " + valueBytes;
    }
    return VerifiableValues.isIntact(key, buffer, offset, length)
        ? null
        : Keys.name(key) + " has a torn or foreign value";
  }

  /** Readers choose only keys that were written, and nothing deletes them. */
  @Nullable String checkRead(long key, long floor, boolean found, long version) {
    if (!found) {
      return missing(key);
    }
    if (version < floor) {
      return Keys.name(key) + " is stale: version " + version + " was read after " + floor;
    }
    if (version > floor) {
      raise(key, version);
    }
    return null;
  }

  static String missing(long key) {
    return Keys.name(key) + " is missing";
  }

  @Nullable String checkWrite(long key, long floor, long version) {
    if (version <= floor) {
      return Keys.name(key) + " did not grow: version " + version + " was written after " + floor;
    }
    raise(key, version);
    return null;
  }

  private void raise(long key, long version) {
    page(key).accumulateAndGet(slot(key), version, Math::max);
  }

  private AtomicLongArray page(long key) {
    int index = (int) (key >>> PAGE_BITS);
    AtomicLongArray page = floors.get(index);
    while (page == null) {
      floors.compareAndSet(index, null, new AtomicLongArray(PAGE_KEYS));
      page = floors.get(index);
    }
    return page;
  }

  private static int slot(long key) {
    return (int) (key & (PAGE_KEYS - 1));
  }
}
