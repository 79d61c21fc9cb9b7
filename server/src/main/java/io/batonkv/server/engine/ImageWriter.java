package io.batonkv.server.engine;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.zip.CRC32C;
import org.agrona.DirectBuffer;

/**
 * Cuts an image into frames, so that a reader can check each part before it acts on it. Numbers are
 * little-endian, and none straddles two frames.
 *
 * <pre>
 *  0        4                         4 + length
 *  +--------+-------------------------+--------+
 *  | length | payload, 1 B to 256 KiB | CRC32C |
 *  +--------+-------------------------+--------+
 * </pre>
 *
 * <p>A checksum covers the lengths and payloads of all frames so far, so a frame is valid only in
 * its place.
 */
final class ImageWriter {
  /** Small enough to stay in a core's cache between the copy, the checksum and the write. */
  static final int MAX_PAYLOAD_BYTES = 256 << 10;

  private static final int PAYLOAD = Integer.BYTES;

  private final OutputStream out;
  private final CRC32C checksum = new CRC32C();
  private final ByteBuffer frame =
      ByteBuffer.allocate(PAYLOAD + MAX_PAYLOAD_BYTES + Integer.BYTES)
          .order(ByteOrder.LITTLE_ENDIAN)
          .position(PAYLOAD);

  ImageWriter(OutputStream out) {
    this.out = out;
  }

  void putShort(short value) throws IOException {
    makeRoom(Short.BYTES);
    frame.putShort(value);
  }

  void putInt(int value) throws IOException {
    makeRoom(Integer.BYTES);
    frame.putInt(value);
  }

  void putLong(long value) throws IOException {
    makeRoom(Long.BYTES);
    frame.putLong(value);
  }

  void putBytes(DirectBuffer from, int offset, int length) throws IOException {
    for (int done = 0; done < length; ) {
      makeRoom(1);
      int part = Math.min(length - done, room());
      from.getBytes(offset + done, frame, part);
      done += part;
    }
  }

  /** Writes out what has been put since the last frame, which must be something. */
  void endFrame() throws IOException {
    frame.putInt(0, frame.position() - PAYLOAD);
    checksum.update(frame.array(), 0, frame.position());
    frame.putInt((int) checksum.getValue());
    out.write(frame.array(), 0, frame.position());
    frame.position(PAYLOAD);
  }

  private void makeRoom(int bytes) throws IOException {
    if (room() < bytes) {
      endFrame();
    }
  }

  private int room() {
    return PAYLOAD + MAX_PAYLOAD_BYTES - frame.position();
  }
}
