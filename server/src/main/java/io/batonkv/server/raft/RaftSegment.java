package io.batonkv.server.raft;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.batonkv.server.log.Checksums;
import io.batonkv.server.log.DamagedFileException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.ratis.proto.RaftProtos.LogEntryProto;
import org.apache.ratis.thirdparty.com.google.protobuf.CodedInputStream;
import org.jspecify.annotations.Nullable;

/**
 * One file of Ratis's log, read without changing it. Ratis's own reader takes a torn entry for
 * damage, and names no file.
 *
 * <pre>
 *  | RaftLog1 | length, a varint | entry | CRC32C of both, big-endian | length ... | zeros
 * </pre>
 *
 * @param first the index of its first entry
 * @param closedAt the index of its last entry according to its name, or {@link #OPEN}
 * @param entries those that verify, up to the first that does not
 * @param end the offset after them
 * @param torn what follows them is not only the zeros with which Ratis pads a file
 */
record RaftSegment(
    Path file, long first, long closedAt, List<LogEntryProto> entries, int end, boolean torn) {
  static final long OPEN = -1;

  private static final Pattern NAME =
      Pattern.compile("log_(?:inprogress_(\\d{1,18})|(\\d{1,18})-(\\d{1,18}))");
  private static final byte[] MAGIC = "RaftLog1".getBytes(US_ASCII);

  /** Ratis starts a new file at half a megabyte, and an entry has at most one. */
  private static final int MAX_BYTES = 16 << 20;

  /** An entry, and the offset after it. */
  private record Found(LogEntryProto entry, int end) {}

  /**
   * Null if the file is no segment.
   *
   * @throws DamagedFileException if it has a fault that no crash can have left
   */
  static @Nullable RaftSegment read(Path file) throws IOException {
    Matcher name = NAME.matcher(file.getFileName().toString());
    if (!name.matches()) {
      return null;
    }
    if (Files.size(file) > MAX_BYTES) {
      throw new DamagedFileException(file, MAX_BYTES, "it is larger than any segment");
    }
    boolean open = name.group(1) != null;
    long first = Long.parseLong(name.group(open ? 1 : 2));
    return parse(
        file, first, open ? OPEN : Long.parseLong(name.group(3)), Files.readAllBytes(file));
  }

  boolean isOpen() {
    return closedAt == OPEN;
  }

  /** The index of its last entry that verifies. */
  long last() {
    return first + entries.size() - 1;
  }

  private static RaftSegment parse(Path file, long first, long closedAt, byte[] bytes)
      throws IOException {
    List<LogEntryProto> entries = new ArrayList<>();
    int end = Arrays.equals(MAGIC, Arrays.copyOf(bytes, MAGIC.length)) ? MAGIC.length : 0;
    for (Found next = end == 0 ? null : entryAt(bytes, end);
        next != null;
        next = entryAt(bytes, end)) {
      long index = first + entries.size();
      if (next.entry.getIndex() != index) {
        throw new DamagedFileException(
            file, end, "entry " + next.entry.getIndex() + " is in the place of entry " + index);
      }
      entries.add(next.entry);
      end = next.end;
      if (index == closedAt) {
        // Ratis does not sync the cut when it drops entries, so they may still follow.
        return new RaftSegment(file, first, closedAt, entries, end, false);
      }
    }
    boolean torn = false;
    for (int at = end; at < bytes.length; at++) {
      torn |= bytes[at] != 0;
      // Each entry is synced before the next is written, so a crash can tear only the last.
      if (entryAt(bytes, at) != null) {
        throw new DamagedFileException(
            file, end, "it fails its checks there, and whole entries follow");
      }
    }
    return new RaftSegment(file, first, closedAt, entries, end, torn);
  }

  private static @Nullable Found entryAt(byte[] bytes, int at) {
    if (at == bytes.length || bytes[at] == 0) {
      return null;
    }
    try {
      CodedInputStream in = CodedInputStream.newInstance(bytes, at, bytes.length - at);
      int length = in.readRawVarint32();
      int body = at + in.getTotalBytesRead();
      if (length <= 0
          || length > bytes.length - body - Integer.BYTES
          || ByteBuffer.wrap(bytes).getInt(body + length)
              != Checksums.of(bytes, at, body + length)) {
        return null;
      }
      return new Found(
          LogEntryProto.parseFrom(ByteBuffer.wrap(bytes, body, length)),
          body + length + Integer.BYTES);
    } catch (IOException e) {
      return null;
    }
  }
}
