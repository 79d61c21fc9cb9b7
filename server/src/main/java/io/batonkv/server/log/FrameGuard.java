package io.batonkv.server.log;

import io.batonkv.protocol.wire.Hash;
import java.nio.ByteBuffer;
import java.util.zip.CRC32C;

/**
 * Computes the guards of one file's {@link Frame}s.
 *
 * <p>A log segment may be written over an older one. So all of a journal's segments share a salt,
 * and each XORs its number into the hash. A frame that an older segment left behind then never
 * passes for a new one, not even by chance, and its guard tells which segment wrote it.
 *
 * @param number of the segment, or zero for a kind of file that is never reused
 */
public record FrameGuard(long salt, int number) {
  /** For a file that begins with this header. */
  public static FrameGuard of(FileId id, FileHeader header) {
    return header.equals(LogFormat.HEADER)
        ? new FrameGuard(id.withNumber(0).salt(), id.number())
        : new FrameGuard(id.salt(), 0);
  }

  int of(long offset, int length, int checksum) {
    long fields = (long) length << Integer.SIZE | Integer.toUnsignedLong(checksum);
    return (int) Hash.mix(Hash.mix(salt + offset) ^ fields) ^ number;
  }

  /** The number under which a frame's header verifies at this offset of the file, or else -1. */
  int writerOf(ByteBuffer header, int at, long offset) {
    int length = header.getInt(at);
    if (length < 1 || length > Frame.MAX_BODY_BYTES) {
      return -1;
    }
    int checksum = header.getInt(at + Frame.CHECKSUM);
    int writer = header.getInt(at + Frame.GUARD) ^ of(offset, length, checksum) ^ number;
    return writer >= 0 && writer <= number ? writer : -1;
  }

  /**
   * Fills in the checksum and guard of each frame in a range that is to be written at an offset.
   */
  void seal(ByteBuffer frames, int from, int to, long offset, CRC32C crc) {
    for (int at = from; at < to; at = frames.limit()) {
      int length = frames.limit(to).getInt(at);
      int body = at + Frame.HEADER_BYTES;
      assert length > 0 && length <= Math.min(Frame.MAX_BODY_BYTES, to - body);
      crc.reset();
      crc.update(frames.position(body).limit(body + length));
      int checksum = (int) crc.getValue();
      frames.putInt(at + Frame.CHECKSUM, checksum);
      frames.putInt(at + Frame.GUARD, of(offset + at - from, length, checksum));
    }
  }
}
