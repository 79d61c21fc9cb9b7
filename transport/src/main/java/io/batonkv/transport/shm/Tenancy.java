package io.batonkv.transport.shm;

import java.nio.ByteBuffer;

/** One end's hold on a {@link RingFile}. */
interface Tenancy {
  RingFile.End end();

  /** The whole file, little-endian. */
  ByteBuffer mapping();

  /** The peer has rung, so it has the file mapped. */
  default void onPeerHeard() {}

  /** Called once. To touch the mapping afterwards may crash the process. */
  void release();
}
