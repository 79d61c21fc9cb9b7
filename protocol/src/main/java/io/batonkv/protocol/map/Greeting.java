package io.batonkv.protocol.map;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.batonkv.protocol.region.RegionLayout;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.stream.Stream;

/**
 * What a node tells a new link. A node that is alone is the primary of every shard, in the {@link
 * ClusterMap#FIRST_VERSION} of its map.
 *
 * <pre>
 *  0               16        24            32         40
 *  | region layout | node id | map version | store id | hash of a member's address ...
 * </pre>
 *
 * @param node {@link Member#NONE} from one that is alone
 */
public record Greeting(RegionLayout layout, long node, long mapVersion, Roster roster) {
  private static final int LAYOUT_BYTES = 16;
  private static final int FIXED_BYTES = 40;

  public static Greeting alone(RegionLayout layout, Roster roster) {
    return new Greeting(layout, Member.NONE, ClusterMap.FIRST_VERSION, roster);
  }

  public static Greeting of(RegionLayout layout, long node, ClusterMap map) {
    return new Greeting(layout, node, map.version(), Roster.of(map));
  }

  /** Leaves the buffer's position as it is. */
  public static Greeting decode(ByteBuffer bytes) throws ProtocolException {
    ByteBuffer in = bytes.slice().order(LITTLE_ENDIAN);
    if (in.remaining() < FIXED_BYTES || in.remaining() % Long.BYTES != 0) {
      throw new ProtocolException("a greeting of " + in.remaining() + " bytes");
    }
    RegionLayout layout = RegionLayout.decode(in.slice(0, LAYOUT_BYTES).order(LITTLE_ENDIAN));
    long node = in.position(LAYOUT_BYTES).getLong();
    long mapVersion = in.getLong();
    long store = in.getLong();
    List<Long> hashes = Stream.generate(in::getLong).limit(in.remaining() / Long.BYTES).toList();
    return new Greeting(layout, node, mapVersion, new Roster(store, hashes));
  }

  public boolean isAlone() {
    return node == Member.NONE;
  }

  /** Zero from a node that is alone. */
  public long cluster() {
    return isAlone() ? 0 : roster.store();
  }

  /** Whether both are from one start of one node, in the same role. */
  public boolean isOfSameProcess(Greeting other) {
    return layout.equals(other.layout) && cluster() == other.cluster() && node == other.node;
  }

  public ByteBuffer encode() {
    int bytes = FIXED_BYTES + Long.BYTES * roster.addressHashes().size();
    ByteBuffer out = ByteBuffer.allocate(bytes).order(LITTLE_ENDIAN).put(layout.encode());
    out.putLong(node).putLong(mapVersion).putLong(roster.store());
    roster.addressHashes().forEach(out::putLong);
    return out.flip();
  }
}
