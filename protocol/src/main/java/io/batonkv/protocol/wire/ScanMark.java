package io.batonkv.protocol.wire;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import java.nio.ByteBuffer;

/**
 * What, beside a position, says how far a scan has got. A client only sends it back. The scan is
 * done with all keys below the floor, and with the others up to the position and the last key
 * there. A node with an ordered index raises the floor, and one without advances the position.
 *
 * <pre>
 *  | floor's length (2) | floor | last key |       or no bytes at all, at the start
 * </pre>
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared.
public record ScanMark(byte[] floor, byte[] lastKey) {
  static final int MAX_BYTES = Short.BYTES + 2 * Limits.MAX_KEY_BYTES;

  /** Reads one that {@link Request#wrap} has checked. */
  public static ScanMark read(ByteBuffer in, int at, int length) {
    if (length == 0) {
      return new ScanMark(new byte[0], new byte[0]);
    }
    byte[] floor = new byte[in.getShort(at)];
    byte[] lastKey = new byte[length - Short.BYTES - floor.length];
    in.get(at + Short.BYTES, floor).get(at + Short.BYTES + floor.length, lastKey);
    return new ScanMark(floor, lastKey);
  }

  public byte[] encode() {
    ByteBuffer out = ByteBuffer.allocate(Short.BYTES + floor.length + lastKey.length);
    out.order(LITTLE_ENDIAN).putShort((short) floor.length).put(floor).put(lastKey);
    return out.array();
  }

  static boolean isValid(ByteBuffer in, int at, int length) {
    if (length < Short.BYTES) {
      return length == 0;
    }
    int floorBytes = in.getShort(at);
    int lastKeyBytes = length - Short.BYTES - floorBytes;
    return Math.min(floorBytes, lastKeyBytes) >= 0
        && Math.max(floorBytes, lastKeyBytes) <= Limits.MAX_KEY_BYTES;
  }
}
