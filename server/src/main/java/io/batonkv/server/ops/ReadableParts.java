package io.batonkv.server.ops;

import io.batonkv.server.log.Disk;
import java.io.IOException;
import java.nio.ByteBuffer;

/** A file in which the pages that the disk cannot read are zeros, so that the rest can be saved. */
record ReadableParts(Disk.File file) implements Disk.File {
  private static final int PAGE_BYTES = 4096;

  @Override
  public int read(ByteBuffer into, long offset) throws IOException {
    int start = into.position();
    try {
      return file.read(into, offset);
    } catch (IOException e) {
      int bytes = (int) Math.max(0, Math.min(into.limit() - start, size() - offset));
      for (int done = 0; done < bytes; ) {
        int piece = (int) Math.min(bytes - done, PAGE_BYTES - (offset + done) % PAGE_BYTES);
        readOrZero(into.slice(start + done, piece), offset + done);
        done += piece;
      }
      into.position(start + bytes);
      return bytes;
    }
  }

  @Override
  public long size() throws IOException {
    return file.size();
  }

  @Override
  public void write(ByteBuffer from, long offset) {
    throw new UnsupportedOperationException();
  }

  @Override
  public void truncate(long size) {
    throw new UnsupportedOperationException();
  }

  @Override
  public void sync() {
    throw new UnsupportedOperationException();
  }

  @Override
  public void checkInPlace() throws IOException {
    file.checkInPlace();
  }

  @Override
  public Disk.File reopen() {
    throw new UnsupportedOperationException();
  }

  @Override
  public void close() throws IOException {
    file.close();
  }

  private void readOrZero(ByteBuffer page, long offset) {
    try {
      file.read(page, offset);
    } catch (IOException e) {
      page.put(0, new byte[page.capacity()]);
    }
  }
}
