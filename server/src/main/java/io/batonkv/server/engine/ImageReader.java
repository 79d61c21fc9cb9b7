package io.batonkv.server.engine;

import static io.batonkv.server.engine.ImageWriter.MAX_PAYLOAD_BYTES;

import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.zip.CRC32C;
import org.agrona.MutableDirectBuffer;

/**
 * Reads the frames of an {@link ImageWriter}. It hands out no byte whose checksum it has not
 * checked, and takes a frame from the stream only when asked for a byte of it.
 */
final class ImageReader {
  private static final int PAYLOAD = Integer.BYTES;

  private final InputStream in;
  private final CRC32C checksum = new CRC32C();
  private final ByteBuffer frame =
      ByteBuffer.allocate(PAYLOAD + MAX_PAYLOAD_BYTES + Integer.BYTES)
          .order(ByteOrder.LITTLE_ENDIAN)
          .limit(0);
  private long bytesRead;

  ImageReader(InputStream in) {
    this.in = in;
  }

  static IOException damaged(String finding) {
    return new IOException("the table image is damaged: " + finding);
  }

  int getShort(String name, int min, int max) throws IOException {
    need(Short.BYTES);
    return inRange(name, frame.getShort(), min, max);
  }

  int getInt(String name, int min, int max) throws IOException {
    return inRange(name, getInt(), min, max);
  }

  int getInt() throws IOException {
    need(Integer.BYTES);
    return frame.getInt();
  }

  long getLong() throws IOException {
    need(Long.BYTES);
    return frame.getLong();
  }

  void getBytes(MutableDirectBuffer to, int offset, int length) throws IOException {
    for (int done = 0; done < length; ) {
      need(1);
      int part = Math.min(length - done, frame.remaining());
      to.putBytes(offset + done, frame, part);
      done += part;
    }
  }

  void expectEndOfFrame() throws IOException {
    if (frame.hasRemaining()) {
      throw damaged(frame.remaining() + " bytes are left over before byte " + bytesRead);
    }
  }

  private void need(int bytes) throws IOException {
    if (frame.remaining() < bytes) {
      expectEndOfFrame();
      readFrame(bytes);
    }
  }

  private void readFrame(int minBytes) throws IOException {
    frame.clear();
    read(0, PAYLOAD);
    int length = inRange("frame length", frame.getInt(0), minBytes, MAX_PAYLOAD_BYTES);
    read(PAYLOAD, length + Integer.BYTES);
    checksum.update(frame.array(), 0, PAYLOAD + length);
    if (frame.getInt(PAYLOAD + length) != (int) checksum.getValue()) {
      throw damaged("the checksum before byte " + bytesRead + " does not match");
    }
    frame.limit(PAYLOAD + length).position(PAYLOAD);
  }

  private void read(int offset, int length) throws IOException {
    int count = in.readNBytes(frame.array(), offset, length);
    bytesRead += count;
    if (count < length) {
      throw new EOFException("the table image is cut short after " + bytesRead + " bytes");
    }
  }

  private static int inRange(String name, int value, int min, int max) throws IOException {
    if (value < min || value > max) {
      throw damaged(name + " " + value + " is outside " + min + " to " + max);
    }
    return value;
  }
}
