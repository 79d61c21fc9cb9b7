package io.batonkv.transport.shm;

import static io.batonkv.transport.shm.RingFile.WORD;
import static java.nio.ByteOrder.LITTLE_ENDIAN;

import java.net.ProtocolException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** The writing end of a {@link Ring}. It reads nothing back, and checks the reader's position. */
final class RingWriter {
  private final ByteBuffer file;
  private final ByteBuffer claimed;
  private final int ringAt;
  private final int takenAt;
  private long position;
  private long taken;
  private int claimedBytes;

  RingWriter(ByteBuffer file, RingFile.End end) {
    this.file = file;
    ringAt = end.ringAt;
    takenAt = end.other().takenAt;
    claimed = file.slice(ringAt, Ring.BYTES).order(LITTLE_ENDIAN);
  }

  /** The place for the next message's body, or null if there is no room yet. */
  @Nullable ByteBuffer claim(int bytes) throws ProtocolException {
    if (bytes > Ring.MESSAGE_BYTES) {
      throw new IllegalArgumentException("a message of " + bytes + " bytes");
    }
    long body = Ring.bodyOf(position, bytes);
    long mustBeTaken = Ring.after(body, bytes) + Ring.HEADER_BYTES - Ring.BYTES;
    if (taken < mustBeTaken) {
      taken = checked(loadTaken());
      if (taken < mustBeTaken) {
        return null;
      }
    }
    claimedBytes = bytes;
    int offset = Ring.offsetOf(body);
    return claimed.limit(offset + bytes).position(offset);
  }

  void send() {
    long next = Ring.after(Ring.bodyOf(position, claimedBytes), claimedBytes);
    file.putLong(ringAt + Ring.offsetOf(next), 0);
    // Release: the body and the zero after it, before the header that leads the reader to them.
    WORD.setRelease(file, ringAt + Ring.offsetOf(position), Ring.header(position, claimedBytes));
    position = next;
  }

  /** Whether a claim that was refused is worth making again. */
  boolean hasReaderMoved() {
    return loadTaken() != taken;
  }

  private long loadTaken() {
    // Acquire: the reader's position, before the stores that reuse the room behind it.
    return (long) WORD.getAcquire(file, takenAt);
  }

  private long checked(long told) throws ProtocolException {
    if (told < taken || told > position) {
      throw new ProtocolException(
          "a ring read up to byte %d, which is not from %d to %d".formatted(told, taken, position));
    }
    return told;
  }
}
