package io.batonkv.loadgen.load;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;

/**
 * The direct memory of one thread's links. All write through one buffer. A link borrows one to read
 * into, and keeps it only while it holds part of a reply, so most reads use the same warm one.
 */
final class PeerBuffers {
  /** The same size as on Baton's tcp fabric, so that neither side has an advantage. */
  private static final int BYTES = 256 << 10;

  final ByteBuffer out = ByteBuffer.allocateDirect(BYTES);
  private final ArrayDeque<ByteBuffer> spare = new ArrayDeque<>();

  ByteBuffer borrow() throws IOException {
    return spare.isEmpty() ? allocate(BYTES) : spare.pop().clear();
  }

  void giveBack(ByteBuffer in) {
    spare.push(in);
  }

  /**
   * Returns a buffer that starts with what {@code in} holds from {@code from} to its position, and
   * has room for a reply of so many bytes.
   */
  ByteBuffer keep(ByteBuffer in, int from, int replyBytes) throws IOException {
    if (replyBytes > in.capacity()) {
      return allocate(replyBytes + BYTES).put(in.flip().position(from));
    }
    return from == 0 ? in : in.flip().position(from).compact();
  }

  private static ByteBuffer allocate(int bytes) throws IOException {
    try {
      return ByteBuffer.allocateDirect(bytes);
    } catch (OutOfMemoryError e) {
      throw new IOException(
          "no memory for a reply: lower --clients or --value-size, or raise -Xmx in BATON_JAVA_OPTS",
          e);
    }
  }
}
