package io.batonkv.server.persist;

import io.batonkv.protocol.region.RegionLayout;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.server.log.AtomicFile;
import io.batonkv.server.log.Checksums;
import io.batonkv.server.log.DamagedFileException;
import io.batonkv.server.log.Disk;
import io.batonkv.server.log.FileHeader;
import io.batonkv.server.log.FileStreams;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;

/**
 * What a node leaves for the next one. Its file also marks the directory as Baton's, and its format
 * is the directory's. Format 3 is a {@link FileHeader} with the magic {@code BATONDIR}, then:
 *
 * <pre>
 *  16   24         32              40         48     56              60         64
 *  | id | max data | version floor | lease ns | boot | first journal | journals | ends ... | CRC32C
 * </pre>
 *
 * <p>The checksum covers from byte 16 on, and numbers are big-endian. Format 2 is the same, for a
 * directory whose logs all have format 1.
 *
 * @param id in every file of the journals
 * @param maxData the limit under which they were written
 * @param versionFloor no later node issues this version or a lower one
 * @param lease the longest read lease that a client may still hold
 * @param boot the {@link Disk#boot} since which no write to the journals can have been lost
 * @param ends for each journal, numbered from the first, a position that its log has reached
 */
public record DirectoryState(
    long id,
    long maxData,
    long versionFloor,
    Duration lease,
    long boot,
    int firstJournal,
    List<Long> ends) {
  public static final String FILE = "baton.state";

  private static final FileHeader HEADER = new FileHeader("BATONDIR", 3);
  private static final int JOURNALS = 60;
  private static final int ENDS = 64;
  private static final int MAX_BYTES = ENDS + Shards.COUNT * Long.BYTES + Integer.BYTES;

  /** Well above any that a node gives. A start sleeps for this long. */
  private static final Duration MAX_LEASE = Duration.ofHours(1);

  /** Keeps every journal's number within the nine digits that a file's name may have. */
  private static final int MAX_FIRST_JOURNAL = 900_000_000;

  /** Of a directory that has no journals yet. */
  static DirectoryState without(long id, Duration lease) {
    return new DirectoryState(id, 0, 0, lease, Disk.UNKNOWN_BOOT, 0, List.of());
  }

  public static DirectoryState read(Disk disk) throws IOException {
    byte[] bytes;
    try (Disk.File file = disk.open(FILE)) {
      bytes = FileStreams.from(file, 0).readNBytes(MAX_BYTES + 1);
    }
    Path path = disk.path(FILE);
    if (HEADER.formatOf(path, bytes, 1) == 1) {
      throw new IOException(
          path
              + " has format 1, which this Baton does not read; start Baton 0.1.0 on the directory once, which converts it, and stop it");
    }
    ByteBuffer in = ByteBuffer.wrap(bytes).position(FileHeader.BYTES);
    int checksumAt = bytes.length - Integer.BYTES;
    boolean whole =
        checksumAt >= ENDS && checksumAt - ENDS == (long) in.getInt(JOURNALS) * Long.BYTES;
    if (!whole || in.getInt(checksumAt) != Checksums.of(bytes, FileHeader.BYTES, checksumAt)) {
      throw new DamagedFileException(path, FileHeader.BYTES, "the record fails its checksum");
    }
    DirectoryState state = decode(in);
    if (!state.isWithinLimits()) {
      throw new DamagedFileException(path, FileHeader.BYTES, "the record is malformed");
    }
    return state;
  }

  private static DirectoryState decode(ByteBuffer in) {
    return new DirectoryState(
        in.getLong(),
        in.getLong(),
        in.getLong(),
        Duration.ofNanos(in.getLong()),
        in.getLong(),
        in.getInt(),
        IntStream.range(0, in.getInt()).mapToObj(i -> in.getLong(ENDS + i * Long.BYTES)).toList());
  }

  private boolean isWithinLimits() {
    return !lease.isNegative()
        && lease.compareTo(MAX_LEASE) <= 0
        && maxData >= 0
        && maxData <= RegionLayout.MAX_BYTES
        && firstJournal >= 0
        && firstJournal <= MAX_FIRST_JOURNAL;
  }

  public int journals() {
    return ends.size();
  }

  DirectoryState withLease(Duration lease) {
    return new DirectoryState(id, maxData, versionFloor, lease, boot, firstJournal, ends);
  }

  DirectoryState withEnds(List<Long> ends, long boot) {
    return new DirectoryState(id, maxData, versionFloor, lease, boot, firstJournal, ends);
  }

  void write(Disk disk) throws IOException {
    ByteBuffer out = ByteBuffer.allocate(ENDS + journals() * Long.BYTES + Integer.BYTES);
    out.put(HEADER.encode()).putLong(id).putLong(maxData).putLong(versionFloor);
    out.putLong(lease.toNanos()).putLong(boot).putInt(firstJournal).putInt(journals());
    ends.forEach(out::putLong);
    out.putInt(Checksums.of(out.array(), FileHeader.BYTES, out.position()));
    AtomicFile.replace(disk, FILE, out.array());
  }
}
