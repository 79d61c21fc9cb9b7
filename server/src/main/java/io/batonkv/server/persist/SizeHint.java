package io.batonkv.server.persist;

import io.batonkv.protocol.region.ShardLayout;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.server.log.Checksums;
import io.batonkv.server.log.Disk;
import io.batonkv.server.log.FileHeader;
import io.batonkv.server.log.FileStreams;
import io.batonkv.server.table.BucketArray;
import io.batonkv.server.table.Region;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The file {@code baton.sizes}, which says how many buckets each shard has. A start that knows this
 * makes each shard its full size at once, and so moves no entry twice. The file is never synced,
 * and one that is missing, damaged or of another format is passed over.
 *
 * <pre>
 *  | {@link FileHeader} | for each shard: buckets (8), bucket bytes (4) | CRC32C |   big-endian
 * </pre>
 */
final class SizeHint {
  static final String FILE = "baton.sizes";

  private static final Logger LOG = LoggerFactory.getLogger(SizeHint.class);
  private static final FileHeader HEADER = new FileHeader("BATONSIZ", 1);
  private static final int CHECKSUM =
      FileHeader.BYTES + Shards.COUNT * (Long.BYTES + Integer.BYTES);

  /** A smaller region is filled in no time. */
  private static final long MIN_REGION_BYTES = 16 << 20;

  private final Disk disk;
  private final Region region;
  private long savedVersion;

  SizeHint(Disk disk, Region region) {
    this.disk = disk;
    this.region = region;
  }

  /** By shard, or empty if there is no hint that can be used. */
  static List<BucketArray> read(Disk disk) {
    try (Disk.File file = disk.open(FILE)) {
      byte[] bytes =
          Arrays.copyOf(
              FileStreams.from(file, 0).readNBytes(CHECKSUM + Integer.BYTES),
              CHECKSUM + Integer.BYTES);
      HEADER.verify(disk.path(FILE), bytes);
      ByteBuffer in = ByteBuffer.wrap(bytes).position(FileHeader.BYTES);
      if (in.getInt(CHECKSUM) == Checksums.of(bytes, 0, CHECKSUM)) {
        return Stream.generate(() -> new BucketArray(in.getLong(), in.getInt()))
            .limit(Shards.COUNT)
            .toList();
      }
    } catch (IOException | IllegalArgumentException e) {
      LOG.debug("the shards will grow as they are filled", e);
    }
    return List.of();
  }

  /** Writes the file if a shard has been resized. Any thread may call it. */
  synchronized void save() {
    long version = region.layout().version();
    if (version == savedVersion || region.memory().size() < MIN_REGION_BYTES) {
      return;
    }
    savedVersion = version;
    ByteBuffer out = ByteBuffer.allocate(CHECKSUM + Integer.BYTES).put(HEADER.encode());
    for (int shard = 0; shard < Shards.COUNT; shard++) {
      ShardLayout layout = region.layout().of(shard);
      out.putLong(layout.buckets()).putInt(layout.bucketBytes());
    }
    out.putInt(Checksums.of(out.array(), 0, CHECKSUM));
    try (Disk.File file = disk.create(FILE)) {
      file.write(out.flip(), 0);
    } catch (IOException e) {
      LOG.debug("the next start will be slower", e);
    }
  }
}
