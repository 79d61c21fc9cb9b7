package io.batonkv.protocol.region;

import io.batonkv.protocol.wire.Hash;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;

/** The checksum in the first eight bytes of a bucket or record. Zero means that there is none. */
public final class Seal {
  static final int BYTES = Long.BYTES;

  private Seal() {}

  /** Makes the {@code length} bytes at {@code at}, the seal included, visible to readers. */
  static void put(ByteBuffer memory, int at, int length, long seed) {
    long seal = compute(memory, at, length, seed);
    // Orders the contents, and every seal broken before, ahead of this seal: a newer value must not
    // verify while an older one still does.
    VarHandle.storeStoreFence();
    memory.putLong(at, seal);
  }

  public static void breakAt(ByteBuffer memory, int at) {
    memory.putLong(at, 0);
    // Orders the break ahead of the changes that follow, and of the reply that acknowledges them.
    VarHandle.storeStoreFence();
  }

  public static boolean isPresent(ByteBuffer memory, int at) {
    return memory.getLong(at) != 0;
  }

  static boolean verifies(ByteBuffer copy, int at, int length, long seed) {
    return copy.getLong(at) == compute(copy, at, length, seed);
  }

  private static long compute(ByteBuffer memory, int at, int length, long seed) {
    long hash = Hash.of(memory, at + BYTES, length - BYTES, seed);
    return hash == 0 ? 1 : hash;
  }
}
