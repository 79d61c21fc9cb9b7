package io.batonkv.transport.shm;

import java.net.ProtocolException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** The writing end of a {@link Ring}. It reads nothing back, and checks the reader's position. */
final class RingWriter {
  private final RingMemory file;
  private final int ringAt;
  private final int takenAt;
  private long position;
  private long taken;
  private int claimedBytes;

  RingWriter(RingMemory file, RingFile.End end) {
    this.file = file;
    ringAt = end.ringAt;
    takenAt = end.other().takenAt;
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
    return file.claim(ringAt + Ring.offsetOf(body), bytes);
  }

  void send(Ring.Kind kind) {
    long next = Ring.after(Ring.bodyOf(position, claimedBytes), claimedBytes);
    file.send(
        ringAt + Ring.offsetOf(position),
        Ring.header(position, kind, claimedBytes),
        ringAt + Ring.offsetOf(next));
    position = next;
  }

  /** Whether a claim that was refused is worth making again. */
  boolean hasReaderMoved() {
    return loadTaken() != taken;
  }

  private long loadTaken() {
    // Acquire: the reader's position, before the stores that reuse the room behind it.
    long units = file.load(takenAt) - taken / Ring.TAKEN_UNIT_BYTES;
    return taken + (units & Ring.TAKEN_MASK) * Ring.TAKEN_UNIT_BYTES;
  }

  private long checked(long told) throws ProtocolException {
    if (told > position) {
      throw new ProtocolException(
          "a ring read up to byte " + told + ", of " + position + " that were written");
    }
    return told;
  }
}
