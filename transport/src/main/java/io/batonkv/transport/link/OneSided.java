package io.batonkv.transport.link;

import org.jspecify.annotations.Nullable;

/**
 * Access to the peer's memory without its CPU. A null result is back-pressure, and {@link
 * Link.Listener#onWritable} follows. Posts take effect in order with the link's messages, and may
 * be held until the end of the loop's pass.
 */
public interface OneSided {
  /** The size of the largest slice, and so of the largest READ or WRITE. */
  int MAX_BYTES = 256 << 10;

  /** Told when a READ or WRITE is done. If the link ends first, it releases the slice instead. */
  interface Completion {
    void onComplete(Slice slice, long token);
  }

  /** Borrows memory that the peer cannot reach, and with it the right to make the next post. */
  @Nullable Slice take(int bytes);

  /** Gives a slice back. After the link's close it is reused only once the peer cannot touch it. */
  void release(Slice slice);

  /**
   * Whether a READ of this range of the region may be posted now. A link may not yet know the key
   * to memory that the node has just added. It then fetches the key, so ask before {@link #take}.
   */
  default boolean reaches(long offset, int length) {
    return true;
  }

  /** READs from the region that the node exposes. A range that it does not reach ends the link. */
  void readRegion(Slice into, int length, long regionOffset, Completion completion, long token);

  /** The region itself, where a client has it mapped; otherwise null. */
  default @Nullable RegionMapping mapped() {
    return null;
  }
}
