package io.batonkv.transport.shm;

import io.batonkv.transport.link.OneSided;
import io.batonkv.transport.link.RegionMapping;
import io.batonkv.transport.link.RegionMemory;
import io.batonkv.transport.link.Slice;
import java.io.IOException;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** One link's READs, each a copy from the client's mapping of the region. */
final class MappedRegion implements OneSided {
  final ShmLink link;

  /** May be loaded from only while the link is open. */
  final RegionMemory memory;

  /** Whether it waits for a slice. */
  boolean queued;

  private final RegionMapping mapping;
  private final ShmReads reads;

  MappedRegion(ShmLink link, RegionMapping mapping, ShmReads reads) {
    this.link = link;
    this.mapping = mapping;
    memory = mapping.memory();
    this.reads = reads;
  }

  @Override
  public RegionMapping mapped() {
    return mapping;
  }

  @Override
  public boolean reaches(long offset, int length) {
    return memory.holds(offset, length);
  }

  @Override
  public @Nullable Slice take(int bytes) {
    return link.isClosed() ? null : reads.take(this, bytes);
  }

  @Override
  public void release(Slice slice) {
    reads.release(slice);
  }

  @Override
  public void readRegion(Slice into, int length, long offset, Completion completion, long token) {
    if (!memory.holds(offset, length)) {
      link.fail(
          new IOException(
              String.format(
                  Locale.ROOT,
                  "a READ of %d bytes at %d, in a region of %d",
                  length,
                  offset,
                  memory.size())));
    }
    reads.post(into, this, offset, length, completion, token);
  }
}
