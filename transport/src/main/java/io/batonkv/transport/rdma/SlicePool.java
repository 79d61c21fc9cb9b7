package io.batonkv.transport.rdma;

import com.ibm.disni.verbs.IbvMr;
import io.batonkv.transport.link.OffHeap;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A bounded number of slices of one size, and the links that wait for one. Memory is registered a
 * slab at a time as it is needed, so a quiet client stays well inside the usual limit on locked
 * memory.
 */
final class SlicePool {
  private static final int SLAB_BYTES = 64 << 10;

  private final Device device;
  private final int sliceBytes;
  private final int access;
  private final int slabBytes;
  private final ArrayDeque<PinnedSlice> free = new ArrayDeque<>();
  private final List<ByteBuffer> slabs = new ArrayList<>();
  private final Set<RdmaLink> waiting = new LinkedHashSet<>();

  /** Those whose turn it is, until the next pass. */
  private final Set<RdmaLink> woken = new HashSet<>();

  private int limit;
  private int count;

  SlicePool(Device device, int sliceBytes, int limit, int access) {
    this(device, sliceBytes, limit, access, SLAB_BYTES);
  }

  SlicePool(Device device, int sliceBytes, int limit, int access, int slabBytes) {
    this.slabBytes = slabBytes;
    this.device = device;
    this.sliceBytes = sliceBytes;
    this.limit = limit;
    this.access = access;
  }

  int sliceBytes() {
    return sliceBytes;
  }

  int limit() {
    return limit;
  }

  /**
   * Returns null when all are out, or are owed to links that have waited: a busy link would
   * otherwise take each slice again as it gave it back. Fails only if not even one slab can be
   * registered.
   */
  @Nullable PinnedSlice take(RdmaLink link) throws IOException {
    if (!waiting.isEmpty() && !woken.contains(link)) {
      return null;
    }
    if (free.isEmpty() && count < limit) {
      try {
        grow();
      } catch (IOException e) {
        if (count == 0) {
          throw e;
        }
        // What is already pinned is enough to go on with, more slowly.
        limit = count;
      }
    }
    return free.pollLast();
  }

  /** For a caller that cannot wait, and keeps within the limit itself. */
  PinnedSlice takeOrFail() throws IOException {
    if (free.isEmpty()) {
      grow();
    }
    return free.removeLast();
  }

  void release(PinnedSlice slice) {
    free.addLast(slice);
  }

  void await(RdmaLink link) {
    waiting.add(link);
  }

  void forget(RdmaLink link) {
    waiting.remove(link);
  }

  /** Tells as many links as there are free slices, longest waiting first, to try again. */
  int wakeWaiters() {
    if (!woken.isEmpty()) {
      woken.clear();
    }
    while (!waiting.isEmpty() && woken.size() < free.size()) {
      RdmaLink link = waiting.iterator().next();
      waiting.remove(link);
      woken.add(link);
      link.onWritable();
    }
    return woken.size();
  }

  /** No slice may be touched again, by the device or by any thread. */
  void freeSlabs() {
    slabs.forEach(OffHeap::free);
    slabs.clear();
  }

  private void grow() throws IOException {
    int slices = Math.min(limit - count, Math.max(1, slabBytes / sliceBytes));
    ByteBuffer slab;
    try {
      slab = ByteBuffer.allocateDirect(slices * sliceBytes);
    } catch (OutOfMemoryError e) {
      throw new IOException(
          "there is no direct memory left; raise the JVM's -XX:MaxDirectMemorySize", e);
    }
    IbvMr region = device.register(slab, access);
    slabs.add(slab);
    for (int i = 0; i < slices; i++) {
      free.add(new PinnedSlice(this, slab, region, i * sliceBytes, sliceBytes));
    }
    count += slices;
  }
}
