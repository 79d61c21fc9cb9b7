package io.batonkv.transport.rdma;

import java.io.IOException;

/**
 * The calls for unconnected queue pairs, which DiSNI lacks and Baton's own native library adds.
 * Posting and polling need none. Each {@code long} is a C pointer.
 */
final class DatagramVerbs {
  private DatagramVerbs() {}

  /** Follows {@link NativeLibrary#load}. */
  static boolean areAvailable() {
    try {
      probe();
      return true;
    } catch (UnsatisfiedLinkError e) {
      return false;
    }
  }

  /** The most sends, and as many receives, that one completion queue of the id's device serves. */
  static native int maxDepth(long id) throws IOException;

  /** The physical port and the partition that a bound id is on, as {@link #reset} takes them. */
  static native int attachmentOf(long id) throws IOException;

  /** Its receives may have two pieces each. */
  static native long createQueuePair(long domain, long completions, int depth, int inlineBytes)
      throws IOException;

  /** Drops all that was posted, and readies the queue pair from any state. It keeps its number. */
  static native void reset(long queuePair, int attachment, int queueKey) throws IOException;

  static native void destroyQueuePair(long queuePair);

  /** The way to the peer of an id that is connected or has been asked to connect. */
  static native byte[] routeOf(long id) throws IOException;

  /** On RoCE it looks up the next hop, and blocks for a second if that does not answer. */
  static native long createHandle(long domain, byte[] route) throws IOException;

  static native void destroyHandle(long handle);

  private static native void probe();
}
