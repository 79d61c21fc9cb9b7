package io.batonkv.transport.link;

import java.nio.ByteBuffer;

/** A borrowed piece of registered memory. */
public interface Slice {
  /** The memory, little-endian, from index zero. */
  ByteBuffer bytes();

  /** With {@link #key}, what a peer needs to reach an exposed slice. */
  long address();

  int key();
}
