package io.batonkv.protocol.map;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.batonkv.protocol.access.Users;
import io.batonkv.protocol.wire.Shards;
import java.net.ProtocolException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * A {@link ClusterMap} as bytes, on the wire and on disk. Little-endian; a field with no size has 8
 * bytes, and a node is given as 1 more than its place among the members, or 0 for none.
 *
 * <pre>
 *  map:     | format (1) | id | version | generation | version floor | replicas (1) |
 *           | min in sync (1) | members (2) | member ... | shard, 256 times | users ...
 *  member:  | id | lease ns | incarnation | losses | workers (1) | state (1) | flags (1) |
 *           | voter (1) | address length (2) | address | zone length (1) | zone |
 *  flags:   1 if it is draining, plus 2 if it evicts
 *  shard:   | epoch | revision | primary (2) | successor (2) | min in sync (1) | copies (1) |
 *           | copy ... | voting (set) | next (set) | suspects (nodes) |
 *  copy:    | node (2) | state (1) |
 *  set:     | quorum (1) | nodes |
 *  nodes:   | count (1) | node (2) ... |
 * </pre>
 *
 * <p>Format 1 has no version floor, no users, no zones and no "min in sync" for each shard, and its
 * default for the map was 1. It is read as if the cluster had been founded with {@link
 * ClusterMap#MAJORITY}, unless it asks for more than 1.
 *
 * <p>It has no voting sets either. Its writes waited for every copy in sync, so those copies vote,
 * with all of them as the quorum.
 */
@SuppressWarnings("EnumOrdinal") // The enums say that their order is their code.
public final class MapFormat {
  private static final byte FORMAT = 2;
  private static final int MAX_ADDRESS_BYTES = 300;
  private static final int MAX_MEMBER_BYTES = 39 + MAX_ADDRESS_BYTES + Member.MAX_ZONE_BYTES;

  // The states of a copy in format 1.
  private static final int WAS_IN_SYNC = 0;
  private static final int WAS_SUSPECT = 1;
  private static final int WAS_JOINING = 2;

  private MapFormat() {}

  public static byte[] encode(ClusterMap map) {
    byte[] users = map.users().encode();
    int bound = 37 + users.length + map.members().size() * MAX_MEMBER_BYTES;
    for (Placement shard : map.shards()) {
      int nodes =
          shard.voting().nodes().size() + shard.next().nodes().size() + shard.suspects().size();
      bound += 27 + 3 * shard.copies().size() + 2 * nodes;
    }

    ByteBuffer out = ByteBuffer.allocate(bound).order(LITTLE_ENDIAN);
    out.put(FORMAT).putLong(map.id()).putLong(map.version()).putLong(map.generation());
    out.putLong(map.versionFloor()).put((byte) map.replicas()).put((byte) map.minInSync());
    out.putShort((short) map.members().size());
    List<Long> ids = new ArrayList<>(List.of(Member.NONE));
    for (Member member : map.members()) {
      ids.add(member.id());
      put(out, member);
    }
    for (Placement shard : map.shards()) {
      out.putLong(shard.epoch()).putLong(shard.revision());
      out.putShort((short) ids.indexOf(shard.primary()));
      out.putShort((short) ids.indexOf(shard.successor())).put((byte) shard.minInSync());
      out.put((byte) shard.copies().size());
      for (ShardCopy copy : shard.copies()) {
        out.putShort((short) ids.indexOf(copy.node())).put((byte) copy.state().ordinal());
      }
      putNodes(out.put((byte) shard.voting().quorum()), ids, shard.voting().nodes());
      putNodes(out.put((byte) shard.next().quorum()), ids, shard.next().nodes());
      putNodes(out, ids, shard.suspects());
    }
    return Arrays.copyOf(out.array(), out.put(users).position());
  }

  /** Takes the rest of the buffer. */
  public static ClusterMap decode(ByteBuffer in) throws ProtocolException {
    try {
      return read(in.order(LITTLE_ENDIAN));
    } catch (BufferUnderflowException | IndexOutOfBoundsException e) {
      throw new ProtocolException("a malformed cluster map");
    }
  }

  public static void put(ByteBuffer out, Member member) {
    byte[] address = member.address().getBytes(UTF_8);
    out.putLong(member.id()).putLong(member.leaseNs()).putLong(member.incarnation());
    out.putLong(member.losses()).put((byte) member.workers()).put((byte) member.state().ordinal());
    out.put((byte) ((member.draining() ? 1 : 0) | (member.evicts() ? 2 : 0)))
        .put((byte) (member.voter() ? 1 : 0));
    out.putShort((short) address.length).put(address);
    out.put((byte) member.zone().length()).put(member.zone().getBytes(UTF_8));
  }

  /** Throws as a buffer does if the bytes end early. */
  public static Member member(ByteBuffer in) throws ProtocolException {
    return member(in, FORMAT);
  }

  private static Member member(ByteBuffer in, int format) throws ProtocolException {
    long id = in.getLong();
    long leaseNs = in.getLong();
    long incarnation = in.getLong();
    long losses = in.getLong();
    int workers = in.get();
    Member.State state = Member.State.values()[in.get()];
    byte flags = in.get();
    boolean voter = in.get() != 0;
    int addressBytes = in.getShort();
    require(id > 0 && leaseNs > 0 && workers > 0, "member");
    require(addressBytes > 0 && addressBytes <= MAX_ADDRESS_BYTES, "address");
    byte[] bytes = new byte[addressBytes];
    in.get(bytes);
    String address = new String(bytes, UTF_8);
    require(isAddress(address), "address");
    byte[] zoneBytes = new byte[format == 1 ? 0 : Byte.toUnsignedInt(in.get())];
    in.get(zoneBytes);
    String zone = new String(zoneBytes, UTF_8);
    require(Member.isZone(zone), "zone");
    return new Member(
        id,
        address,
        zone,
        workers,
        leaseNs,
        incarnation,
        losses,
        state,
        (flags & 1) != 0,
        voter,
        (flags & 2) != 0);
  }

  /** Whether a member may have it. */
  public static boolean isAddress(String address) {
    try {
      return address.length() <= MAX_ADDRESS_BYTES
          && address.equals(address.strip())
          && NodeAddresses.parse(address).size() == 1;
    } catch (IllegalArgumentException e) {
      return false;
    }
  }

  private static ClusterMap read(ByteBuffer in) throws ProtocolException {
    int format = in.get();
    require(format == 1 || format == FORMAT, "format");
    long id = in.getLong();
    long version = in.getLong();
    long generation = in.getLong();
    long versionFloor = format == 1 ? 0 : in.getLong();
    int replicas = in.get();
    int minInSync = in.get();
    int count = in.getShort();
    require(
        id != 0 && version > 0 && versionFloor >= 0 && replicas > 0 && minInSync >= 0, "header");
    require(count > 0 && count <= ClusterMap.MAX_MEMBERS, "number of members");
    List<Member> members = new ArrayList<>();
    List<Long> ids = new ArrayList<>(List.of(Member.NONE));
    for (int i = 0; i < count; i++) {
      members.add(member(in, format));
      ids.add(members.get(i).id());
    }
    long staying = members.stream().filter(member -> !member.draining()).count();
    int forAll = minInSync > 1 ? minInSync : ClusterMap.majority(replicas, staying);
    List<Placement> shards = new ArrayList<>();
    for (int i = 0; i < Shards.COUNT; i++) {
      shards.add(format == 1 ? shardOfFormat1(in, ids, forAll) : shard(in, ids));
    }
    minInSync = format == 1 && minInSync <= 1 ? ClusterMap.MAJORITY : minInSync;
    return new ClusterMap(
        id,
        version,
        generation,
        versionFloor,
        replicas,
        minInSync,
        members,
        shards,
        format == 1 ? Users.NONE : Users.decode(in));
  }

  private static Placement shard(ByteBuffer in, List<Long> ids) throws ProtocolException {
    long epoch = in.getLong();
    long revision = in.getLong();
    long primary = ids.get(in.getShort());
    long successor = ids.get(in.getShort());
    int minInSync = in.get();
    require(minInSync > 0, "min in sync");
    List<ShardCopy> copies = new ArrayList<>();
    for (int left = in.get(); left > 0; left--) {
      copies.add(new ShardCopy(node(in, ids), ShardCopy.State.values()[in.get()]));
    }
    return new Placement(
        epoch,
        revision,
        primary,
        successor,
        minInSync,
        copies,
        votingSet(in, ids),
        votingSet(in, ids),
        nodes(in, ids));
  }

  private static Placement shardOfFormat1(ByteBuffer in, List<Long> ids, int minInSync)
      throws ProtocolException {
    long epoch = in.getLong();
    long revision = in.getLong();
    long primary = ids.get(in.getShort());
    long successor = ids.get(in.getShort());
    List<ShardCopy> copies = new ArrayList<>();
    List<Long> voting = new ArrayList<>();
    List<Long> suspects = new ArrayList<>();
    for (int left = in.get(); left > 0; left--) {
      long node = node(in, ids);
      int state = in.get();
      require(state >= WAS_IN_SYNC && state <= WAS_JOINING, "copy");
      copies.add(
          new ShardCopy(
              node, state == WAS_IN_SYNC ? ShardCopy.State.IN_SYNC : ShardCopy.State.JOINING));
      if (state != WAS_JOINING) {
        voting.add(node);
      }
      if (state == WAS_SUSPECT) {
        suspects.add(node);
      }
    }
    VotingSet all = new VotingSet(voting, Math.max(1, voting.size()));
    return new Placement(
        epoch, revision, primary, successor, minInSync, copies, all, all, suspects);
  }

  private static void putNodes(ByteBuffer out, List<Long> ids, List<Long> nodes) {
    out.put((byte) nodes.size());
    nodes.forEach(node -> out.putShort((short) ids.indexOf(node)));
  }

  private static VotingSet votingSet(ByteBuffer in, List<Long> ids) throws ProtocolException {
    int quorum = in.get();
    List<Long> nodes = nodes(in, ids);
    require(quorum > 0 && quorum <= Math.max(1, nodes.size()), "quorum");
    return new VotingSet(nodes, quorum);
  }

  private static List<Long> nodes(ByteBuffer in, List<Long> ids) throws ProtocolException {
    List<Long> nodes = new ArrayList<>();
    for (int left = in.get(); left > 0; left--) {
      nodes.add(node(in, ids));
    }
    return nodes;
  }

  private static Long node(ByteBuffer in, List<Long> ids) throws ProtocolException {
    Long node = ids.get(in.getShort());
    require(node != Member.NONE, "copy");
    return node;
  }

  private static void require(boolean valid, String part) throws ProtocolException {
    if (!valid) {
      throw new ProtocolException("a cluster map with a malformed " + part);
    }
  }
}
