package io.batonkv.transport.link;

import org.jspecify.annotations.Nullable;

/** What a NIC can do besides READ the region: move bytes to and from memory that a peer lends. */
public interface Transfers extends OneSided {
  /** Borrows {@link #MAX_BYTES} of memory that the peer may READ and WRITE. A node never does. */
  @Nullable Slice expose();

  /** READs from a slice that the peer has exposed. */
  void read(Slice into, int length, long address, int key, Completion completion, long token);

  /** WRITEs to a slice that the peer has exposed. */
  void write(Slice from, int length, long address, int key, Completion completion, long token);
}
