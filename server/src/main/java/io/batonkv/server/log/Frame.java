package io.batonkv.server.log;

import io.batonkv.protocol.wire.Hash;
import java.nio.ByteBuffer;
import java.util.zip.CRC32C;

/**
 * How logs and snapshots hold a record.
 *
 * <pre>
 *  0        4                    8       12
 *  | length | CRC32C of the body | guard | body ...   little-endian
 * </pre>
 *
 * <p>The guard is a hash of the two fields before it, the frame's offset and the {@link FileId}. It
 * vouches for a length before anything is read by it. And a frame verifies only where it was
 * written, so the bytes of one inside a user's value are never taken for a record.
 */
public final class Frame {
  public static final int HEADER_BYTES = 12;

  static final int MAX_BODY_BYTES = (16 << 20) + 4096;

  private Frame() {}

  /**
   * Fills in the checksum and guard of each frame in a range that is to be written at an offset.
   */
  static void seal(ByteBuffer frames, int from, int to, long salt, long offset, CRC32C crc) {
    for (int at = from; at < to; at = frames.limit()) {
      int length = frames.limit(to).getInt(at);
      assert length > 0 && length <= Math.min(MAX_BODY_BYTES, to - at - HEADER_BYTES);
      crc.reset();
      crc.update(frames.position(at + HEADER_BYTES).limit(at + HEADER_BYTES + length));
      int checksum = (int) crc.getValue();
      frames
          .putInt(at + 4, checksum)
          .putInt(at + 8, guard(salt, offset + at - from, length, checksum));
    }
  }

  static int guard(long salt, long offset, int length, int checksum) {
    long fields = (long) length << Integer.SIZE | Integer.toUnsignedLong(checksum);
    return (int) Hash.mix(Hash.mix(salt + offset) ^ fields);
  }
}
