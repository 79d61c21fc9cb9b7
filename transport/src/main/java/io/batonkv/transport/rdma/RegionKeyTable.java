package io.batonkv.transport.rdma;

import static io.batonkv.transport.rdma.RegionKeys.ENTRY_BYTES;
import static java.nio.ByteOrder.LITTLE_ENDIAN;

import com.ibm.disni.verbs.IbvMr;
import io.batonkv.transport.link.RegionMemory;
import java.io.IOException;
import java.nio.ByteBuffer;

/**
 * Pins a node's region on one device as it grows, for remote READ only, and lists the keys in a
 * table that clients READ too. {@link RegionKeys} has the layout. An entry is written once, before
 * the region lets anything be put in its extent.
 */
final class RegionKeyTable implements RegionMemory.Pinner {
  private final RegionMemory region;
  private final Device device;
  private final ByteBuffer table;
  private final IbvMr registered;
  private boolean following;

  /** Stored after the entries that it counts, for the thread that makes handshakes. */
  private volatile int extents;

  RegionKeyTable(RegionMemory region, Device device) throws IOException {
    this.region = region;
    this.device = device;
    int entries = RegionKeys.extentOf(region.limit() - 1) + 1;
    table = ByteBuffer.allocateDirect(entries * ENTRY_BYTES).order(LITTLE_ENDIAN);
    registered = device.register(table, Device.READ_ONLY);
  }

  Device device() {
    return device;
  }

  /** Pins all that exists, and then each growth. After a failure it may be called again. */
  void follow() throws IOException {
    if (!following) {
      region.addPinner(this);
      following = true;
    }
  }

  void stopFollowing() {
    region.removePinner(this);
  }

  @Override
  public void pinUpTo(long end) throws IOException {
    for (int next = extents; RegionKeys.startOf(next) < end; extents = ++next) {
      long from = RegionKeys.startOf(next);
      long to = Math.min(RegionKeys.startOf(next + 1), region.limit());
      // Memory that is in use, or the first block, is worth more than room for further links.
      if (from > 0 && from >= region.size()) {
        LockedMemory.requireRoomToGrow(from, to - from);
      }
      IbvMr pinned = device.register(region.allocatedRange(from, to), Device.READ_ONLY);
      RegionKeys.putEntry(table, next, pinned.getAddr(), pinned.getRkey());
    }
  }

  /** What a handshake tells a client. Any thread may ask. */
  byte[] encode() {
    ByteBuffer entries = table.slice(0, extents * ENTRY_BYTES);
    return ByteBuffer.allocate(RegionKeys.HEADER_BYTES + entries.remaining())
        .order(LITTLE_ENDIAN)
        .putLong(region.limit())
        .putLong(registered.getAddr())
        .putInt(registered.getRkey())
        .put(entries)
        .array();
  }
}
