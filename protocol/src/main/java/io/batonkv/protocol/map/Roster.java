package io.batonkv.protocol.map;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.batonkv.protocol.wire.Hash;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Locale;

/**
 * Which store a node belongs to, and where that store has its members. Every greeting carries one,
 * so the addresses are kept as hashes.
 *
 * @param store the cluster's id; a node that is alone draws one at each start
 */
public record Roster(long store, List<Long> addressHashes) {
  public Roster {
    addressHashes = List.copyOf(addressHashes);
  }

  public static Roster of(ClusterMap map) {
    return new Roster(map.id(), map.members().stream().map(m -> hashOf(m.address())).toList());
  }

  /** Whether the store has a member at {@code HOST:PORT}, spelt so. */
  public boolean counts(String address) {
    return addressHashes.contains(hashOf(address));
  }

  public boolean hasSeveralMembers() {
    return addressHashes.size() > 1;
  }

  private static long hashOf(String address) {
    byte[] text = address.toLowerCase(Locale.ROOT).getBytes(UTF_8);
    return Hash.ofKey(ByteBuffer.wrap(text).order(LITTLE_ENDIAN), 0, text.length);
  }
}
