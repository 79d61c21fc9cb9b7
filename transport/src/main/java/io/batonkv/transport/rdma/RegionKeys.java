package io.batonkv.transport.rdma;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import com.ibm.disni.verbs.IbvMr;
import io.batonkv.transport.link.RegionMemory;
import java.io.IOException;
import java.nio.ByteBuffer;

/**
 * Where the pieces of a node's region are on one device, and the keys that let a client READ them.
 */
final class RegionKeys {
  static final RegionKeys NONE = new RegionKeys(0);

  private static final int PIECE_BYTES = Long.BYTES + Integer.BYTES;

  private final long[] addresses;
  private final int[] keys;

  private RegionKeys(int pieces) {
    addresses = new long[pieces];
    keys = new int[pieces];
  }

  /** Registers the region for remote READ only, and returns the keys as they go on the wire. */
  static byte[] expose(RegionMemory region, Device device) throws IOException {
    ByteBuffer out = ByteBuffer.allocate(region.pieces().size() * PIECE_BYTES).order(LITTLE_ENDIAN);
    for (ByteBuffer piece : region.pieces()) {
      IbvMr registered = device.registerOnce(piece, Device.READ_ONLY);
      out.putLong(registered.getAddr()).putInt(registered.getRkey());
    }
    return out.array();
  }

  static RegionKeys decode(ByteBuffer in) {
    RegionKeys region = new RegionKeys(in.remaining() / PIECE_BYTES);
    for (int i = 0; i < region.keys.length; i++) {
      region.addresses[i] = in.getLong();
      region.keys[i] = in.getInt();
    }
    return region;
  }

  boolean contains(long offset) {
    return offset >= 0 && RegionMemory.pieceOf(offset) < keys.length;
  }

  long addressOf(long offset) {
    return addresses[RegionMemory.pieceOf(offset)] + RegionMemory.withinPiece(offset);
  }

  int keyOf(long offset) {
    return keys[RegionMemory.pieceOf(offset)];
  }
}
