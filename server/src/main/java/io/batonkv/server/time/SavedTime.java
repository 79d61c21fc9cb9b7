package io.batonkv.server.time;

import io.batonkv.server.log.Disk;
import io.batonkv.server.log.FileHeader;
import io.batonkv.server.log.FileStreams;
import io.batonkv.server.raft.SealedFile;
import java.io.IOException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * What a node keeps of the time, in {@code baton.time}: a {@link SealedFile} with the magic {@code
 * BATONTIM}.
 *
 * <pre>
 *  16        24        32       33
 *  | time ms | lead ms | agrees | own | CRC32C |   big-endian
 * </pre>
 *
 * @param agrees see {@link ClockReport#agrees}
 * @param own the node was alone, so no cluster has vouched for this time
 */
public record SavedTime(ClusterTime time, boolean agrees, boolean own) {
  public static final String FILE = "baton.time";
  public static final SavedTime NONE = new SavedTime(ClusterTime.UNKNOWN, false, false);

  private static final Logger LOG = LoggerFactory.getLogger(SavedTime.class);
  private static final FileHeader HEADER = new FileHeader("BATONTIM", 1);
  private static final int BODY_BYTES = ClusterTime.BYTES + 2;
  private static final int MAX_BYTES = 1024;

  /**
   * A file that cannot be read is passed over, since the wall clock nearly always says the same.
   */
  public static SavedTime read(Disk disk) throws IOException {
    if (!disk.names().contains(FILE)) {
      return NONE;
    }
    try (Disk.File file = disk.open(FILE)) {
      byte[] bytes = FileStreams.from(file, 0).readNBytes(MAX_BYTES);
      ByteBuffer in = SealedFile.bodyOf(disk.path(FILE), HEADER, bytes);
      return new SavedTime(ClusterTime.get(in), in.get() != 0, in.get() != 0);
    } catch (IOException | BufferUnderflowException e) {
      LOG.warn(
          "going by the wall clock, since {} cannot be read: {}", disk.path(FILE), e.getMessage());
      return NONE;
    }
  }

  void write(Disk disk) throws IOException {
    ByteBuffer out = ByteBuffer.allocate(BODY_BYTES);
    time.put(out);
    out.put((byte) (agrees ? 1 : 0)).put((byte) (own ? 1 : 0));
    SealedFile.write(disk, FILE, HEADER, out.array());
  }
}
