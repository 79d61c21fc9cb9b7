package io.batonkv.server.ops;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.batonkv.protocol.wire.Hash;
import io.batonkv.server.ops.EntrySink.Kind;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.security.SecureRandom;
import java.util.Arrays;

/**
 * Tells which of a backup's records give their key's state at the cut. It is shown all of them by
 * {@link #noting}, and then again by {@link #keeping}. The changed keys may be too many for the
 * heap, so they are in a hash table in a temporary file, under a random hash of 128 bits.
 *
 * <pre>
 *  0            16                                  24
 *  | key's hash | number of its last put or delete  | 1 + the expiry of a touch after that |
 * </pre>
 *
 * <p>A field is zero if the key has no such record, and so is the hash in an empty slot.
 */
final class LastChanges implements Closeable {
  private static final int LAST = 16;
  private static final int TOUCH = 24;
  private static final int SLOT_BYTES = 32;

  private final Path place = ScratchFile.defaultPlace();
  private final long[] seeds = new SecureRandom().longs(2).toArray();
  private final ByteBuffer slot = ByteBuffer.allocate(SLOT_BYTES);
  private final FileChannel table;
  private final long slots;

  /** Counts the records of one pass, from one. */
  private long number;

  /** For a backup with so many changes. */
  LastChanges(long changes) throws IOException {
    slots = 2 * changes + 1;
    table = ScratchFile.open(place);
  }

  EntrySink noting() {
    number = 0;
    return (kind, key, value, version, expiresAtMs) -> {
      number++;
      if (kind == Kind.ENTRY) {
        return;
      }
      long offset = find(key);
      if (kind == Kind.TOUCH) {
        slot.putLong(TOUCH, 1 + expiresAtMs);
      } else {
        slot.putLong(LAST, number).putLong(TOUCH, 0);
      }
      try {
        for (slot.clear(); slot.hasRemaining(); ) {
          table.write(slot, offset + slot.position());
        }
      } catch (IOException e) {
        throw ScratchFile.failure(place, e);
      }
    };
  }

  /** Passes on each key that exists at the cut, once, as an {@link Kind#ENTRY}. */
  EntrySink keeping(EntrySink entries) {
    number = 0;
    return (kind, key, value, version, expiresAtMs) -> {
      number++;
      if (kind == Kind.DELETE || kind == Kind.TOUCH) {
        return;
      }
      find(key);
      if (slot.getLong(LAST) == (kind == Kind.ENTRY ? 0 : number)) {
        long touch = slot.getLong(TOUCH);
        entries.accept(Kind.ENTRY, key, value, version, touch == 0 ? expiresAtMs : touch - 1);
      }
    };
  }

  @Override
  public void close() throws IOException {
    table.close();
  }

  /** Reads the key's slot, or makes one that is yet to be written, and returns its offset. */
  private long find(ByteBuffer key) throws IOException {
    ByteBuffer bytes = key.duplicate().order(LITTLE_ENDIAN);
    long first = Hash.of(bytes, 0, bytes.limit(), seeds[0]) | 1;
    long second = Hash.of(bytes, 0, bytes.limit(), seeds[1]);
    for (long index = Math.floorMod(second, slots); ; index = (index + 1) % slots) {
      // A slot past the file's end is read as nothing.
      Arrays.fill(slot.array(), (byte) 0);
      table.read(slot.clear(), index * SLOT_BYTES);
      if (slot.getLong(0) == 0 || (slot.getLong(0) == first && slot.getLong(8) == second)) {
        slot.putLong(0, first).putLong(8, second);
        return index * SLOT_BYTES;
      }
    }
  }
}
