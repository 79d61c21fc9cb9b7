package io.batonkv.loadgen.check;

import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/** One direction of a TCP connection, put together from its segments. */
final class CapturedStream {
  private static final byte HELLO = 1;
  private static final byte TERMS = 7;
  private static final int VERSION_OFFSET = 4;

  private static final int RECORD_HEADER_BYTES = 5;
  private static final int CHANGE_CIPHER_SPEC = 20;
  private static final int ALERT = 21;
  private static final int HANDSHAKE = 22;
  private static final int ENCRYPTED = 23;
  private static final int TAG_BYTES = 16;
  private static final int MAX_RECORD_BYTES = (1 << 14) + 256;

  final String from;
  final String to;
  final int synSequence;
  private final boolean dialled;
  private final Map<Integer, byte[]> segmentsByOffset = new TreeMap<>();

  /** {@code dialled} says whether the sender opened the connection. */
  CapturedStream(String from, String to, int synSequence, boolean dialled) {
    this.from = from;
    this.to = to;
    this.synSequence = synSequence;
    this.dialled = dialled;
  }

  void add(int sequence, byte[] payload) {
    segmentsByOffset.merge(
        sequence - synSequence - 1, payload, (a, b) -> a.length >= b.length ? a : b);
  }

  /** Fails if the capture lacks a segment. */
  byte[] bytes() {
    ByteArrayOutputStream all = new ByteArrayOutputStream();
    segmentsByOffset.forEach(
        (offset, segment) -> {
          assertTrue(0 <= offset && offset <= all.size(), this + " has a gap before " + offset);
          int repeated = Math.min(segment.length, all.size() - offset);
          all.write(segment, repeated, segment.length - repeated);
        });
    return all.toByteArray();
  }

  /**
   * Empty if it is the message that agrees on TLS, and then TLS 1.3's records. The last record may
   * be cut short, as when its sender is killed.
   */
  Optional<String> whyNotTls() {
    ByteBuffer in = ByteBuffer.wrap(bytes());
    if (in.hasRemaining() && !agreesOnTls(in)) {
      return Optional.of(this + " does not begin by agreeing on TLS");
    }
    boolean encrypted = false;
    for (int index = 0; in.remaining() >= RECORD_HEADER_BYTES; index++) {
      int offset = in.position();
      int type = in.get();
      int version = in.getShort();
      int length = Short.toUnsignedInt(in.getShort());
      boolean expected =
          switch (type) {
            case HANDSHAKE -> index == 0;
            case CHANGE_CIPHER_SPEC -> index == 1 && length == 1;
            case ALERT -> !encrypted && length == 2;
            case ENCRYPTED -> index > 0 && length > TAG_BYTES;
            default -> false;
          };
      boolean isTls = version == 0x0303 || (version == 0x0301 && index == 0);
      if (!expected || !isTls || length > MAX_RECORD_BYTES) {
        return Optional.of(
            "%s has at %d a record of type %d, version %04x and %d bytes"
                .formatted(this, offset, type, version, length));
      }
      encrypted |= type == ENCRYPTED;
      in.position(Math.min(in.limit(), in.position() + length));
    }
    return Optional.empty();
  }

  @Override
  public String toString() {
    return "the stream from " + from + " to " + to;
  }

  /** The message is a header, in any version of the protocol, and one flag that is set. */
  private boolean agreesOnTls(ByteBuffer in) {
    byte[] expected = {'B', 'A', 'T', 'N', 0, 0, dialled ? HELLO : TERMS, 0, 3, 0, 1, 0, 0};
    if (in.remaining() < expected.length) {
      return false;
    }
    byte[] message = new byte[expected.length];
    in.get(message);
    expected[VERSION_OFFSET] = message[VERSION_OFFSET];
    return Arrays.equals(expected, message);
  }
}
