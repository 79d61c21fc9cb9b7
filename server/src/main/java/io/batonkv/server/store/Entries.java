package io.batonkv.server.store;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.batonkv.client.internal.region.Item;
import io.batonkv.client.internal.wire.Hash;
import io.batonkv.server.backup.EntrySink;
import io.batonkv.server.region.RegionWriter;
import io.batonkv.server.table.Table;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * One worker's entries. Every change passes through here, to the table and then the region, so the
 * two never disagree by the time a reply leaves. The methods act on the key last {@link #select}ed.
 */
public final class Entries {
  /** Room for 65 million writes a second before versions run ahead of the clock. */
  private static final int VERSIONS_PER_MS_SHIFT = 16;

  private final Table table;
  private final @Nullable RegionWriter region;
  private final LongSupplier clockMs;
  private final Tally tally;
  private final Item item = new Item();
  private long keyHash;
  private boolean present;
  private long lastVersion;

  /** There is no region on a node whose fabrics cannot READ. */
  public Entries(Table table, @Nullable RegionWriter region, LongSupplier clockMs, Tally tally) {
    this.table = table;
    this.region = region;
    this.clockMs = clockMs;
    this.tally = tally;
    // A crash forgets which versions were issued, but none was ahead of the clock.
    lastVersion = clockMs.getAsLong() << VERSIONS_PER_MS_SHIFT;
  }

  public long lastVersion() {
    return lastVersion;
  }

  public void issueVersionsAbove(long version) {
    lastVersion = Math.max(lastVersion, version);
  }

  /** Puts back an entry that was saved. Returns false if there is no room. */
  public boolean restore(ByteBuffer key, ByteBuffer value, long version, long expiresAtMs) {
    ByteBuffer ordered = key.duplicate().order(LITTLE_ENDIAN);
    select(ordered, 0, key.limit(), Hash.ofKey(ordered, 0, key.limit()));
    return hasExpired(expiresAtMs) || write(version, expiresAtMs, value, 0, value.limit());
  }

  /** Passes every entry that has not expired to the sink. */
  public void save(EntrySink sink) throws IOException {
    ByteBuffer value = ByteBuffer.allocate(0);
    for (int segment = 0; segment < table.segments(); segment++) {
      for (byte[] key : table.keys(segment, new byte[0], new byte[0])) {
        if (select(key)) {
          if (value.capacity() < table.valueLength()) {
            value = ByteBuffer.allocate(table.valueLength());
          }
          table.copyValue(value.limit(table.valueLength()), 0);
          sink.accept(ByteBuffer.wrap(key), value, table.version(), table.expiresAtMs());
        }
      }
    }
  }

  /** For reading the selected entry, and listing keys. */
  Table table() {
    return table;
  }

  long nowMs() {
    return clockMs.getAsLong();
  }

  boolean select(byte[] key) {
    ByteBuffer buffer = ByteBuffer.wrap(key).order(LITTLE_ENDIAN);
    return select(buffer, 0, key.length, Hash.ofKey(buffer, 0, key.length));
  }

  /**
   * Returns whether the key has an entry. One that has expired is deleted first, so that no reader,
   * whatever its clock says, can see it after anyone has been told that it is gone.
   */
  boolean select(ByteBuffer key, int offset, int length, long keyHash) {
    this.keyHash = keyHash;
    item.key(key, offset, length);
    present = table.find(key, offset, length);
    if (present && hasExpired(table.expiresAtMs())) {
      remove();
      tally.add(Tally.Event.ENTRIES_EXPIRED);
    }
    return present;
  }

  /** Gives the key a value and {@link #lastVersion}. Returns false if there is no room. */
  boolean put(long expiresAtMs, ByteBuffer value, int offset, int length) {
    return write(++lastVersion, expiresAtMs, value, offset, length);
  }

  void remove() {
    table.remove();
    present = false;
    if (region != null) {
      region.remove(keyHash, item);
    }
  }

  /** Copies the value out, and lets the region have it for the next reader. */
  void read(ByteBuffer to, int offset) {
    table.copyValue(to, offset);
    if (region != null) {
      region.admit(
          keyHash,
          item.value(to, offset, table.valueLength()).stamp(table.version(), table.expiresAtMs()));
    }
  }

  private boolean write(long version, long expiresAtMs, ByteBuffer value, int offset, int length) {
    if (!table.put(version, expiresAtMs, value, offset, length)) {
      return false;
    }
    if (region != null) {
      region.put(keyHash, item.value(value, offset, length).stamp(version, expiresAtMs), present);
    }
    present = true;
    return true;
  }

  boolean hasExpired(long expiresAtMs) {
    return expiresAtMs != 0 && expiresAtMs <= nowMs();
  }
}
