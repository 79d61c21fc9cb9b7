package io.batonkv.transport.link;

import static io.batonkv.transport.link.RegionMemory.PAGE_BYTES;
import static java.nio.file.StandardOpenOption.DELETE_ON_CLOSE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;

/**
 * Private memory from the JDK alone, for a region that is not a running node's. The garbage
 * collector frees it if nobody closes it.
 */
final class PlainBacking implements RegionMemory.Backing {
  /** A direct buffer is resident from the start, so only a small piece is one. */
  private static final int MAX_DIRECT_BYTES = 4 << 20;

  private final List<ByteBuffer> buffers = new ArrayList<>();

  @Override
  public ByteBuffer map(long offset, int bytes) throws IOException {
    if (bytes <= MAX_DIRECT_BYTES) {
      return keep(ByteBuffer.allocateDirect(bytes + PAGE_BYTES))
          .alignedSlice(PAGE_BYTES)
          .slice(0, bytes);
    }
    // Java cannot map anonymous memory. A private mapping of a sparse file is as lazy, and nothing
    // is ever written to the file.
    try (FileChannel sparse =
        FileChannel.open(Files.createTempFile("baton-region-", ""), READ, WRITE, DELETE_ON_CLOSE)) {
      return keep(sparse.map(FileChannel.MapMode.PRIVATE, 0, bytes));
    }
  }

  @Override
  public void close() {
    buffers.forEach(OffHeap::free);
  }

  private ByteBuffer keep(ByteBuffer buffer) {
    buffers.add(buffer);
    return buffer;
  }
}
