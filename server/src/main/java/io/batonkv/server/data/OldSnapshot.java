package io.batonkv.server.data;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.batonkv.client.internal.cluster.ClusterMap;
import io.batonkv.client.internal.region.Item;
import io.batonkv.client.internal.wire.Shards;
import io.batonkv.server.backup.EntryFileReader;
import io.batonkv.server.backup.EntrySink;
import io.batonkv.server.disk.DamagedFileException;
import io.batonkv.server.disk.Disk;
import io.batonkv.server.disk.Draft;
import io.batonkv.server.disk.FileHeader;
import io.batonkv.server.disk.FileStreams;
import io.batonkv.server.store.Contents;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.NoSuchFileException;
import java.util.List;

/** The data of a directory of format 1: one {@link EntryFile}, written at the last clean stop. */
final class OldSnapshot {
  static final String FILE = "baton.snapshot";

  /** All that such a directory held beside its state and lock. The snapshot is deleted last. */
  private static final List<String> FILES = List.of("scratch", FILE + Draft.SUFFIX, FILE);

  private static final FileHeader HEADER = new FileHeader("BATONSNP", 1);

  private OldSnapshot() {}

  /** A state that names journals must be durable. */
  static void delete(Disk disk) throws IOException {
    for (String name : FILES) {
      disk.delete(name);
    }
  }

  static void load(Disk disk, List<Contents> workers, long nowMs) throws IOException {
    Item item = new Item();
    EntrySink sink =
        (key, value, version, expiresAtMs) -> {
          if (expiresAtMs == 0 || expiresAtMs > nowMs) {
            item.key(key.duplicate().order(LITTLE_ENDIAN), 0, key.limit())
                .value(value, 0, value.limit())
                .stamp(version, expiresAtMs);
            int shard = Shards.of(item.keyHash());
            Contents owner = workers.get(Contents.ownerOf(shard, workers.size()));
            owner.put(item);
            // A shard with no change is taken to be empty.
            owner.setLast(shard, ClusterMap.FIRST_VERSION, 1);
          }
        };
    try (Disk.File file = disk.open(FILE)) {
      InputStream in = new BufferedInputStream(FileStreams.from(file, 0), 256 << 10);
      long lastVersion = EntryFileReader.read(HEADER, disk.path(FILE), in, sink);
      workers.forEach(contents -> contents.issueVersionsAbove(lastVersion));
    } catch (NoSuchFileException e) {
      throw new DamagedFileException(disk.path(FILE));
    }
  }
}
