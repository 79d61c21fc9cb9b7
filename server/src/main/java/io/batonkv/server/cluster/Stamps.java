package io.batonkv.server.cluster;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.server.log.Disk;
import io.batonkv.server.log.FileHeader;
import io.batonkv.server.raft.SealedFile;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;

/**
 * How a member learns that its directory is an older copy, which nothing in the directory can show.
 * Its <i>stamp</i> is a number that it raises on its disk, at each start and then once a lease, and
 * only afterwards tells its peers. They keep the highest that they have had. So a peer that has a
 * higher stamp than the directory has seen a later state of it.
 *
 * <p>A count of starts alone would miss a copy that was taken while the node ran. And a stamp rises
 * only while peers are told of it, so a restored node cannot catch up by running alone.
 *
 * <p>{@code baton.stamps} is a {@link SealedFile} with the magic {@code BATONSTP}: for this node
 * and each peer, an id and a stamp, both big-endian i64. Without the file every stamp is zero.
 */
public final class Stamps {
  /** Where the stamps are kept. */
  public interface Saver {
    /** {@code done} is told on the control loop whether they are now on the disk. */
    void save(Map<Long, Long> stamps, Consumer<Boolean> done);
  }

  static final String FILE = "baton.stamps";

  private static final FileHeader HEADER = new FileHeader("BATONSTP", 1);

  private final long self;
  private final Map<Long, Long> byNode;
  private final Saver saver;
  private boolean mayRise;
  private boolean saving;

  public Stamps(long self, Map<Long, Long> saved, Saver saver) {
    this.self = self;
    this.saver = saver;
    byNode = new HashMap<>(saved);
  }

  static Map<Long, Long> read(Disk disk) throws IOException {
    Map<Long, Long> stamps = new HashMap<>();
    if (disk.names().contains(FILE)) {
      Path file = disk.path(FILE);
      ByteBuffer in = SealedFile.bodyOf(file, HEADER, Files.readAllBytes(file));
      while (in.remaining() >= 2 * Long.BYTES) {
        stamps.put(in.getLong(), in.getLong());
      }
    }
    return stamps;
  }

  static void write(Disk disk, Map<Long, Long> stamps) throws IOException {
    ByteBuffer out = ByteBuffer.allocate(2 * Long.BYTES * stamps.size());
    stamps.forEach((node, stamp) -> out.putLong(node).putLong(stamp));
    SealedFile.write(disk, FILE, HEADER, out.array());
  }

  long of(long node) {
    return byNode.getOrDefault(node, 0L);
  }

  void note(long peer, long stamp) {
    byNode.merge(peer, stamp, Math::max);
  }

  /** Lets the next save raise this node's stamp. */
  void allowRise() {
    mayRise = true;
  }

  /** Begins a save, or returns false if the last has yet to end. */
  boolean save(ClusterMap map) {
    if (saving) {
      return false;
    }
    saving = true;
    byNode.keySet().removeIf(node -> node != self && map.member(node) == null);
    long next = of(self) + (mayRise ? 1 : 0);
    mayRise = false;
    Map<Long, Long> stamps = new HashMap<>(byNode);
    stamps.put(self, next);
    saver.save(
        stamps,
        saved -> {
          saving = false;
          if (saved) {
            byNode.put(self, next);
          }
        });
    return true;
  }
}
