package io.batonkv.server.raft;

import io.batonkv.server.log.Disk;
import io.batonkv.server.log.FileHeader;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.ratis.proto.RaftProtos.LogEntryProto;
import org.jspecify.annotations.Nullable;

/**
 * How far a voter had applied its log a moment ago. Ratis keeps no such record, so without one it
 * would take a log whose last files have gone for a whole one, and vote as if it had never held
 * them. The body of the file is the index, a big-endian i64, and then the bytes of {@code voters}.
 *
 * @param voters what Ratis's file of voters held, which has no checksum of its own
 */
record AppliedMark(long index, @Nullable LogEntryProto voters) {
  static final String SUFFIX = ".applied";

  private static final FileHeader HEADER = new FileHeader("BATONAPP", 1);

  /** Null if there is no such file. */
  static @Nullable AppliedMark read(Path file) throws IOException {
    if (Files.notExists(file)) {
      return null;
    }
    ByteBuffer body = SealedFile.read(file, HEADER);
    long index = body.getLong();
    return new AppliedMark(index, body.hasRemaining() ? LogEntryProto.parseFrom(body) : null);
  }

  void write(Disk disk, String name) throws IOException {
    byte[] entry = voters == null ? new byte[0] : voters.toByteArray();
    SealedFile.write(
        disk,
        name,
        HEADER,
        ByteBuffer.allocate(Long.BYTES + entry.length).putLong(index).put(entry).array());
  }
}
