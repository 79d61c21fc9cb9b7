package io.batonkv.transport.shm;

import java.net.ProtocolException;
import java.nio.ByteBuffer;

/**
 * The reading end of a {@link Ring}. The peer can change any byte at any time, so only a copy is
 * checked and used.
 */
final class RingReader {
  static final int EMPTY = -1;

  private static final Ring.Kind[] KINDS = Ring.Kind.values();

  private final RingMemory file;
  private final int ringAt;
  private final int takenAt;
  private long position;
  private long published;
  private Ring.Kind kind = Ring.Kind.MESSAGE;

  RingReader(RingMemory file, RingFile.End end) {
    this.file = file;
    ringAt = end.other().ringAt;
    takenAt = end.takenAt;
  }

  boolean hasMessage() {
    return (loadHeader() & Ring.READY) != 0;
  }

  /** Copies the next message to the start of a buffer. Returns its length, or {@link #EMPTY}. */
  int take(ByteBuffer into) throws ProtocolException {
    if (!hasMessage()) {
      return EMPTY;
    }
    // The first load may have raced with the writer's store, and have missed some of its bytes.
    long header = loadHeader();
    int length = (int) header & ((1 << Ring.KIND_SHIFT) - 1);
    int code = (int) header >>> Ring.KIND_SHIFT;
    if (length > Ring.MESSAGE_BYTES
        || code >= KINDS.length
        || header != Ring.header(position, KINDS[code], length)) {
      throw new ProtocolException(
          "a ring with the header " + Long.toHexString(header) + " at byte " + position);
    }
    kind = KINDS[code];
    long body = Ring.bodyOf(position, length);
    file.copyOut(ringAt + Ring.offsetOf(body), into, length);
    position = Ring.after(body, length);
    return length;
  }

  /** The kind of the message that was taken last. */
  Ring.Kind kind() {
    return kind;
  }

  /** Gives the writer its room back, if enough has gathered. Returns whether it did. */
  boolean publish() {
    if (position - published < Ring.PUBLISH_BYTES) {
      return false;
    }
    published = position;
    // Release: the copying of the messages, before the position that lets them be overwritten.
    file.store(takenAt, (position / Ring.TAKEN_UNIT_BYTES) & Ring.TAKEN_MASK);
    return true;
  }

  private long loadHeader() {
    // Acquire: the header, before the body that it announces.
    return file.load(ringAt + Ring.offsetOf(position));
  }
}
