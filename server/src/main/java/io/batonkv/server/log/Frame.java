package io.batonkv.server.log;

/**
 * How logs and snapshots hold a record.
 *
 * <pre>
 *  0        4                    8       12
 *  | length | CRC32C of the body | guard | body ...   little-endian
 * </pre>
 *
 * <p>The {@link FrameGuard guard} is a hash of the two fields before it, the frame's offset and the
 * {@link FileId}. It vouches for a length before anything is read by it. And a frame verifies only
 * where it was written, so the bytes of one inside a user's value are never taken for a record.
 */
public final class Frame {
  public static final int HEADER_BYTES = 12;

  static final int CHECKSUM = 4;
  static final int GUARD = 8;
  static final int MAX_BODY_BYTES = 17 << 20;

  private Frame() {}
}
