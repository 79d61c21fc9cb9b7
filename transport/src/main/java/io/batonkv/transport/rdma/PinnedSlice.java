package io.batonkv.transport.rdma;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import com.ibm.disni.verbs.IbvMr;
import io.batonkv.transport.link.OneSided;
import io.batonkv.transport.link.Slice;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** A slice of registered memory, which also remembers the work request that it is posted in. */
final class PinnedSlice implements Slice {
  final SlicePool pool;
  final int localKey;
  private final ByteBuffer bytes;
  private final long address;
  private final int key;

  int length;
  long remoteAddress;
  int remoteKey;
  long token;

  /** Null while the slice carries a SEND. */
  OneSided.@Nullable Completion completion;

  PinnedSlice(SlicePool pool, ByteBuffer slab, IbvMr region, int offset, int size) {
    this.pool = pool;
    bytes = slab.slice(offset, size).order(LITTLE_ENDIAN);
    address = region.getAddr() + offset;
    localKey = region.getLkey();
    key = region.getRkey();
  }

  @Override
  public ByteBuffer bytes() {
    return bytes;
  }

  @Override
  public long address() {
    return address;
  }

  @Override
  public int key() {
    return key;
  }
}
