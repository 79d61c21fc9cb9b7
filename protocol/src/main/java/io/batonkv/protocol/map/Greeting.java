package io.batonkv.protocol.map;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.stream.Stream;

/**
 * What a node tells a new link. A node that is alone is the primary of every shard, in the {@link
 * ClusterMap#FIRST_VERSION} of its map.
 *
 * <pre>
 *  0       8         16            24         32
 *  | nonce | node id | map version | store id | hash of a member's address ...
 * </pre>
 *
 * @param nonce drawn at each start of the node, which seals its region with it
 * @param node {@link Member#NONE} from one that is alone
 */
public record Greeting(long nonce, long node, long mapVersion, Roster roster) {
  private static final int FIXED_BYTES = 32;

  public static Greeting alone(long nonce, Roster roster) {
    return new Greeting(nonce, Member.NONE, ClusterMap.FIRST_VERSION, roster);
  }

  public static Greeting of(long nonce, long node, ClusterMap map) {
    return new Greeting(nonce, node, map.version(), Roster.of(map));
  }

  /** Leaves the buffer's position as it is. */
  public static Greeting decode(ByteBuffer bytes) throws ProtocolException {
    ByteBuffer in = bytes.slice().order(LITTLE_ENDIAN);
    if (in.remaining() < FIXED_BYTES || in.remaining() % Long.BYTES != 0) {
      throw new ProtocolException("a greeting of " + in.remaining() + " bytes");
    }
    long nonce = in.getLong();
    long node = in.getLong();
    long mapVersion = in.getLong();
    long store = in.getLong();
    List<Long> hashes = Stream.generate(in::getLong).limit(in.remaining() / Long.BYTES).toList();
    return new Greeting(nonce, node, mapVersion, new Roster(store, hashes));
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
    return nonce == other.nonce && cluster() == other.cluster() && node == other.node;
  }

  public ByteBuffer encode() {
    int bytes = FIXED_BYTES + Long.BYTES * roster.addressHashes().size();
    ByteBuffer out = ByteBuffer.allocate(bytes).order(LITTLE_ENDIAN).putLong(nonce);
    out.putLong(node).putLong(mapVersion).putLong(roster.store());
    roster.addressHashes().forEach(out::putLong);
    return out.flip();
  }
}
