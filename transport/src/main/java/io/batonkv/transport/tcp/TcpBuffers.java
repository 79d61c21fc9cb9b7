package io.batonkv.transport.tcp;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import java.nio.ByteBuffer;

/**
 * The direct memory through which all of one thread's sockets read and write. Both buffers are
 * empty between calls; a link keeps only the fragments that the kernel left it with.
 */
final class TcpBuffers {
  private static final int BYTES = 256 << 10;

  final ByteBuffer in = ByteBuffer.allocateDirect(BYTES).order(LITTLE_ENDIAN);
  final ByteBuffer out = ByteBuffer.allocateDirect(BYTES).order(LITTLE_ENDIAN);
}
