package io.batonkv.transport.connect;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import java.nio.ByteBuffer;
import java.util.function.IntFunction;

/**
 * The direct memory through which all of one thread's sockets read and write. Both buffers are
 * empty between calls; a link keeps only the fragments that the kernel left it with.
 */
final class TcpBuffers {
  private static final int BYTES = 256 << 10;

  final ByteBuffer in;
  final ByteBuffer out;
  private volatile boolean freed;

  TcpBuffers(IntFunction<ByteBuffer> allocator) {
    in = allocator.apply(BYTES).order(LITTLE_ENDIAN);
    out = allocator.apply(BYTES).order(LITTLE_ENDIAN);
  }

  /** The thread has ended, so nothing more is read. From now on nothing is written either. */
  void markFreed() {
    freed = true;
    out.clear();
  }

  boolean isFreed() {
    return freed;
  }
}
