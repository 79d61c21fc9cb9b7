package io.batonkv.client.internal.cluster;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.batonkv.client.internal.region.RegionLayout;
import java.net.ProtocolException;
import java.nio.ByteBuffer;

/**
 * What a node tells a new link. A node that is alone sends only the layout: it is the primary of
 * every shard, in the {@link ClusterMap#FIRST_VERSION} of its map.
 *
 * <pre>
 *  0               16           24        32            40
 *  | region layout | cluster id | node id | map version |
 * </pre>
 *
 * @param cluster zero, as the node is, from one that is alone
 */
public record Greeting(RegionLayout layout, long cluster, long node, long mapVersion) {
  private static final int LAYOUT_BYTES = 16;
  private static final int BYTES = 40;

  public static Greeting alone(RegionLayout layout) {
    return new Greeting(layout, 0, Member.NONE, ClusterMap.FIRST_VERSION);
  }

  public static Greeting decode(ByteBuffer bytes) throws ProtocolException {
    if (bytes.remaining() != BYTES) {
      return alone(RegionLayout.decode(bytes));
    }
    ByteBuffer in = bytes.slice().order(LITTLE_ENDIAN);
    RegionLayout layout = RegionLayout.decode(in.slice(0, LAYOUT_BYTES).order(LITTLE_ENDIAN));
    return new Greeting(layout, in.position(LAYOUT_BYTES).getLong(), in.getLong(), in.getLong());
  }

  public boolean isAlone() {
    return cluster == 0;
  }

  /** Whether both are from one start of one node, in the same role. */
  public boolean isOfSameProcess(Greeting other) {
    return layout.encode().equals(other.layout.encode())
        && cluster == other.cluster
        && node == other.node;
  }

  public ByteBuffer encode() {
    if (isAlone()) {
      return layout.encode();
    }
    ByteBuffer out = ByteBuffer.allocate(BYTES).order(LITTLE_ENDIAN).put(layout.encode());
    return out.putLong(cluster).putLong(node).putLong(mapVersion).flip();
  }
}
