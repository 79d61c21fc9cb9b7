package io.batonkv.transport.shm;

/** One end's hold on a {@link RingFile}, or on a {@link Spill} file, which begins like one. */
interface RingFileHandle {
  RingFile.End end();

  /** Called once, by the link that will use them. */
  RingMemory rings(ShmLink link);

  /** The peer has rung, so it has the file mapped. */
  default void onPeerHeard() {}

  /** Called once. To touch the rings afterwards may crash the process. */
  void release();
}
