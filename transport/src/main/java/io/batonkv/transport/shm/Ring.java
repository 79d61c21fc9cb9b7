package io.batonkv.transport.shm;

/**
 * The arithmetic of a ring, which has one writer and one reader. A position counts bytes from the
 * link's start, and is a multiple of eight.
 *
 * <pre>
 *  0        3      4       8
 *  | length | kind | stamp | body, padded to eight bytes | the next header, or zero
 * </pre>
 *
 * <p>The reader spins on the next header, so the cache miss that tells of a message also brings its
 * first bytes. The writer zeroes the header after a message before it sets the one in front, so old
 * bytes are never taken for a header. A body that would pass the ring's end lies at its start.
 *
 * <p>The reader publishes how far it has <i>taken</i> only once in a quarter of the ring, and the
 * writer looks only when it seems to be out of room.
 *
 * <p>{@link RingMemory} may show a word half changed, so one byte decides each thing: a header
 * counts once it has {@link #READY}, and what is taken is told in KiB, modulo 256.
 */
final class Ring {
  static final int BYTES = 64 << 10;
  static final int HEADER_BYTES = Long.BYTES;

  /** With a quarter unpublished and a quarter skipped at the end, an empty ring still has room. */
  static final int MESSAGE_BYTES = BYTES / 4;

  static final int PUBLISH_BYTES = BYTES / 4;

  static final int TAKEN_UNIT_BYTES = 1 << 10;
  static final int TAKEN_MASK = 0xFF;

  /** The stamp's lowest bit, which every header has. */
  static final long READY = 1L << Integer.SIZE;

  /** What a header announces. {@link Spill} explains all but the first. */
  enum Kind {
    MESSAGE,
    /** A message of {@link #MESSAGE_BYTES}, whose body is in the spill file's next slot. */
    SPILLED,
    /** The body is a {@link RingAnswer}. */
    SPILL_OFFER,
    SPILL_ACCEPT,
    SPILL_END
  }

  static final int KIND_SHIFT = 24;

  private Ring() {}

  static int offsetOf(long position) {
    return (int) position & (BYTES - 1);
  }

  /** Never zero. The stamp is the position's low half, plus one. */
  @SuppressWarnings("EnumOrdinal") // Both ends have the same wire version, and so the same order.
  static long header(long position, Kind kind, int length) {
    return ((position + 1) << Integer.SIZE) | ((long) kind.ordinal() << KIND_SHIFT) | length;
  }

  /** The position of the body whose header is at this one. */
  static long bodyOf(long position, int length) {
    long body = position + HEADER_BYTES;
    int toEnd = BYTES - offsetOf(body);
    return length <= toEnd ? body : body + toEnd;
  }

  /** The position of the header after this body. */
  static long after(long body, int length) {
    return (body + length + HEADER_BYTES - 1) & -HEADER_BYTES;
  }
}
