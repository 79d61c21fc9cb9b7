package io.batonkv.server.log;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;

/** A file as a stream from some offset on. Neither kind is buffered, or closes the file. */
public final class FileStreams {
  private FileStreams() {}

  public static InputStream from(Disk.File file, long start) {
    return new InputStream() {
      private long offset = start;

      @Override
      public int read() throws IOException {
        byte[] one = new byte[1];
        return read(one, 0, 1) < 0 ? -1 : Byte.toUnsignedInt(one[0]);
      }

      @Override
      public int read(byte[] into, int at, int length) throws IOException {
        int count = file.read(ByteBuffer.wrap(into, at, length), offset);
        offset += count;
        return count == 0 && length > 0 ? -1 : count;
      }
    };
  }

  public static OutputStream to(Disk.File file, long start) {
    return new OutputStream() {
      private long offset = start;

      @Override
      public void write(int one) throws IOException {
        write(new byte[] {(byte) one}, 0, 1);
      }

      @Override
      public void write(byte[] from, int at, int length) throws IOException {
        file.write(ByteBuffer.wrap(from, at, length), offset);
        offset += length;
      }
    };
  }
}
