package io.batonkv.transport.rpc;

import io.batonkv.transport.link.OneSided;
import java.net.ProtocolException;
import java.nio.ByteBuffer;

/**
 * Moves long runs of the stream with one-sided operations instead of SENDs. The client lends the
 * memory and the node does the moving, so a node never exposes a writable byte, and never holds
 * pinned memory while it waits for a client's CPU.
 *
 * <pre>
 *  to the node:    client PULL(address, key, length)   node READs    node PULLED(length)
 *  to the client:  node WANT_BUFFER   client BUFFER(address, key, length)   node WRITEs   node WROTE(length)
 * </pre>
 *
 * <p>One transfer runs in each direction at a time, and its sender holds later bytes until it is
 * done, which keeps the stream in order.
 *
 * <p>A node that has no buffer space declines a PULL, or the end of one: PULLED then says how many
 * bytes it took. The client has its memory back for other links, and offers the rest after the
 * pause.
 */
interface BulkTransfer {
  /** Fewer bytes than this cost less as SENDs than the extra round trip does. */
  int THRESHOLD_BYTES = 16 << 10;

  /** The body of PULL and BUFFER: address (8), key (4), length (4). */
  int REMOTE_BUFFER_BYTES = 16;

  /**
   * Takes the steps that are due. Returns true while the outbox must not be sent by other means.
   */
  boolean advance(boolean maySendData);

  void onMessage(byte kind, ByteBuffer buffer, int offset, int length) throws ProtocolException;

  /** The bytes at the head of the outbox that are on their way, but may yet be declined. */
  default int lentBytes() {
    return 0;
  }

  /** Whether a transfer waits for this side, which has been lent the memory for it. */
  default boolean isMoving() {
    return false;
  }

  /** Called after the link's close. */
  void close();

  static ProtocolException unexpected(byte kind, int length) {
    return new ProtocolException(
        "an unexpected message of kind " + kind + " with a body of " + length + " bytes");
  }

  static int checkedLength(int length) throws ProtocolException {
    if (length <= 0 || length > OneSided.MAX_BYTES) {
      throw new ProtocolException(
          "a bulk transfer of " + length + " bytes; the limit is " + OneSided.MAX_BYTES);
    }
    return length;
  }
}
