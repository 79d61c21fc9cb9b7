package io.batonkv.server.cluster;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.MapFormat;
import io.batonkv.server.log.DamagedFileException;
import io.batonkv.server.log.Disk;
import io.batonkv.server.log.FileHeader;
import io.batonkv.server.log.FileStreams;
import io.batonkv.server.log.Fsync;
import io.batonkv.server.raft.SealedFile;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a member keeps of itself, in {@code baton.node}: a {@link SealedFile} with the magic {@code
 * BATONNOD}.
 *
 * <pre>
 *  16     24       32     40         41         42         43
 *  | node | losses | boot | unsynced | newcomer | founding | map ... | CRC32C |   big-endian
 * </pre>
 *
 * @param losses see {@link Member#losses}
 * @param boot the {@link Disk#boot} of the start that wrote this
 * @param unsynced that start may have left acknowledged writes that are not on the disk
 * @param stage stored as the two flags {@code newcomer} and {@code founding}
 * @param map the last that the node knew, for the members' addresses
 */
public record NodeIdentity(
    long node, long losses, long boot, boolean unsynced, Stage stage, ClusterMap map) {
  /** How far the node has come in entering its cluster. */
  public enum Stage {
    /** No map has listed this node yet. */
    NEWCOMER,
    /** Ratis has yet to be given the map, with this node as its one voter. */
    FOUNDING,
    MEMBER
  }

  static final String FILE = "baton.node";

  private static final FileHeader HEADER = new FileHeader("BATONNOD", 1);
  private static final int FIXED_BYTES = 27;
  private static final int MAX_BYTES = 1 << 20;

  /** Null if the node is no member. */
  public static @Nullable NodeIdentity read(Disk disk) throws IOException {
    if (!disk.names().contains(FILE)) {
      return null;
    }
    byte[] bytes;
    try (Disk.File file = disk.open(FILE)) {
      bytes = FileStreams.from(file, 0).readNBytes(MAX_BYTES);
    }
    ByteBuffer in = SealedFile.bodyOf(disk.path(FILE), HEADER, bytes);
    if (in.remaining() < FIXED_BYTES) {
      throw new DamagedFileException(disk.path(FILE), FileHeader.BYTES, "it is too short");
    }
    return new NodeIdentity(
        in.getLong(),
        in.getLong(),
        in.getLong(),
        in.get() != 0,
        stageOf(in.get() != 0, in.get() != 0),
        MapFormat.decode(in.slice()));
  }

  /** Makes a stopped member the one voter of its cluster, and returns the map that it will have. */
  public static ClusterMap recover(Disk disk) throws IOException {
    NodeIdentity old = read(disk);
    if (old == null || old.map.member(old.node) == null) {
      throw new IOException(disk.path("") + " is not the data directory of a cluster's member");
    }
    if (ShardRoles.isRecoveringOn(old.map, old.node)) {
      // Recovered again, the map would no longer tell the others how old it is.
      return old.map;
    }
    ClusterMap map = ShardRoles.recovered(old.map, old.node);
    new NodeIdentity(old.node, old.losses, old.boot, old.unsynced, Stage.FOUNDING, map).write(disk);
    return map;
  }

  /**
   * Returns the identity for a start in this boot. It counts a loss if the host may have rebooted
   * with writes unsynced.
   */
  NodeIdentity started(long bootNow, Fsync fsync) {
    boolean lost = unsynced && (boot == Disk.UNKNOWN_BOOT || boot != bootNow);
    return new NodeIdentity(
        node, lost ? losses + 1 : losses, bootNow, fsync != Fsync.ALWAYS, stage, map);
  }

  /** After a failure the system may drop writes, as it would in a reboot. */
  NodeIdentity stopped(boolean synced) {
    return new NodeIdentity(node, losses, Disk.UNKNOWN_BOOT, !synced, stage, map);
  }

  NodeIdentity founded() {
    assert stage == Stage.FOUNDING : stage;
    return new NodeIdentity(node, losses, boot, unsynced, Stage.MEMBER, map);
  }

  NodeIdentity with(ClusterMap newer) {
    boolean admitted = stage == Stage.NEWCOMER && newer.member(node) != null;
    return new NodeIdentity(node, losses, boot, unsynced, admitted ? Stage.MEMBER : stage, newer);
  }

  public boolean isNewcomer() {
    return stage == Stage.NEWCOMER;
  }

  void write(Disk disk) throws IOException {
    byte[] mapBytes = MapFormat.encode(map);
    ByteBuffer out = ByteBuffer.allocate(FIXED_BYTES + mapBytes.length);
    out.putLong(node).putLong(losses).putLong(boot);
    for (boolean flag : List.of(unsynced, stage == Stage.NEWCOMER, stage == Stage.FOUNDING)) {
      out.put((byte) (flag ? 1 : 0));
    }

    try {
      SealedFile.write(disk, FILE, HEADER, out.put(mapBytes).array());
    } catch (IOException e) {
      throw new IOException("cannot write " + disk.path(FILE) + ": " + e.getMessage(), e);
    }
  }

  private static Stage stageOf(boolean newcomer, boolean founding) {
    if (newcomer) {
      return Stage.NEWCOMER;
    }
    return founding ? Stage.FOUNDING : Stage.MEMBER;
  }
}
