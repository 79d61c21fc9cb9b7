package io.batonkv.protocol.region;

import io.batonkv.protocol.wire.Hash;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;

/**
 * The checksum in the first eight bytes of a bucket or record.
 *
 * <p>It is a hash of the contents, XORed with a <i>mask</i> that stands for the shard's epoch. The
 * hash's seed names the place. The epoch is kept out of the hash so that a node can move a whole
 * shard to another epoch without reading its values.
 */
public final class Seal {
  static final int BYTES = Long.BYTES;

  private Seal() {}

  /** Makes the {@code length} bytes at {@code at}, the seal included, visible to readers. */
  static void put(ByteBuffer memory, int at, int length, long seed, long mask) {
    long seal = Hash.of(memory, at + BYTES, length - BYTES, seed) ^ mask;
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

  /** Moves a seal to another epoch, given the XOR of the old mask and the new. */
  public static void remask(ByteBuffer memory, int at, long difference) {
    memory.putLong(at, memory.getLong(at) ^ difference);
  }

  static boolean verifies(ByteBuffer copy, int at, int length, long seed, long mask) {
    return copy.getLong(at) == (Hash.of(copy, at + BYTES, length - BYTES, seed) ^ mask);
  }
}
