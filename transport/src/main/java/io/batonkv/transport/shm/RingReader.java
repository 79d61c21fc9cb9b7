package io.batonkv.transport.shm;

import static io.batonkv.transport.shm.RingFile.WORD;

import java.net.ProtocolException;
import java.nio.ByteBuffer;

/**
 * The reading end of a {@link Ring}. The peer can change any byte at any time, so each is loaded
 * once, and only the copy is checked and used.
 */
final class RingReader {
  static final int EMPTY = -1;

  private final ByteBuffer file;
  private final int ringAt;
  private final int takenAt;
  private long position;
  private long published;

  RingReader(ByteBuffer file, RingFile.End end) {
    this.file = file;
    ringAt = end.other().ringAt;
    takenAt = end.takenAt;
  }

  boolean hasMessage() {
    return loadHeader() != 0;
  }

  /** Copies the next message to the start of a buffer. Returns its length, or {@link #EMPTY}. */
  int take(ByteBuffer into) throws ProtocolException {
    long header = loadHeader();
    if (header == 0) {
      return EMPTY;
    }
    int length = (int) header;
    if (length < 0 || length > Ring.MESSAGE_BYTES || header != Ring.header(position, length)) {
      throw new ProtocolException(
          "a ring with the header %016x at byte %d".formatted(header, position));
    }
    long body = Ring.bodyOf(position, length);
    into.put(0, file, ringAt + Ring.offsetOf(body), length);
    position = Ring.after(body, length);
    return length;
  }

  /** Gives the writer its room back, if enough has gathered. Returns whether it did. */
  boolean publish() {
    if (position - published < Ring.PUBLISH_BYTES) {
      return false;
    }
    published = position;
    // Release: the copying of the messages, before the position that lets them be overwritten.
    WORD.setRelease(file, takenAt, position);
    return true;
  }

  private long loadHeader() {
    // Acquire: the header, before the body that it announces.
    return (long) WORD.getAcquire(file, ringAt + Ring.offsetOf(position));
  }
}
