package io.batonkv.loadgen.load;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.batonkv.protocol.wire.Limits;
import java.net.ProtocolException;
import java.nio.ByteBuffer;

/**
 * How a store spells GET and PUT and their replies, which come in the order of the requests.
 * Replies are read where they lie, and ranges exclude their ends.
 */
abstract class PeerProtocol {
  static final byte[] CRLF = ascii("\r\n");
  static final int INCOMPLETE = -1;

  private static final int MAX_LINE_BYTES = 4096;
  private static final int MAX_QUOTED_BYTES = 200;

  abstract void writeGet(ByteBuffer to, ByteBuffer key);

  /** Writes what comes before the value. CR LF comes after it. */
  abstract void writePut(ByteBuffer to, ByteBuffer key, int valueBytes);

  /**
   * Gives the request its reply at {@code at}, if all of that lies before {@code end}.
   *
   * @return where it ends; beyond {@code end}, the least that must arrive before another try
   */
  abstract int read(ByteBuffer in, int at, int end, PeerRequest request) throws ProtocolException;

  /** In decimal, and with no allocation. The number must not be negative. */
  static ByteBuffer putNumber(ByteBuffer to, int number) {
    return (number < 10 ? to : putNumber(to, number / 10)).put((byte) ('0' + number % 10));
  }

  static byte[] ascii(String text) {
    return text.getBytes(US_ASCII);
  }

  /** Where the line's CR LF starts, or {@link #INCOMPLETE}. */
  static int lineEnd(ByteBuffer in, int from, int to) throws ProtocolException {
    for (int at = from; at < to - 1; at++) {
      if (in.get(at) == '\r' && in.get(at + 1) == '\n') {
        return at;
      }
      if (at - from >= MAX_LINE_BYTES) {
        throw unexpected(in, from, at);
      }
    }
    return INCOMPLETE;
  }

  static boolean startsWith(ByteBuffer in, int from, int to, byte[] text) {
    if (to - from < text.length) {
      return false;
    }
    for (int i = 0; i < text.length; i++) {
      if (in.get(from + i) != text[i]) {
        return false;
      }
    }
    return true;
  }

  static boolean is(ByteBuffer in, int from, int to, byte[] text) {
    return to - from == text.length && startsWith(in, from, to, text);
  }

  /** A value's length, in decimal. */
  static int length(ByteBuffer in, int from, int to) throws ProtocolException {
    int length = from < to ? 0 : -1;
    for (int at = from; at < to && length >= 0; at++) {
      int digit = in.get(at) - '0';
      length = 10 * length + digit;
      if (digit < 0 || digit > 9 || length > Limits.MAX_VALUE_BYTES) {
        length = -1;
      }
    }
    if (length < 0) {
      throw new ProtocolException(
          "a value's length is '" + quote(in, from, to) + "', and not from 0 to 16 MiB");
    }
    return length;
  }

  /** Checks what follows a value. */
  static void expect(ByteBuffer in, int from, int to, byte[] text) throws ProtocolException {
    if (!is(in, from, to, text)) {
      throw new ProtocolException("a value does not end where its length says");
    }
  }

  static String quote(ByteBuffer in, int from, int to) {
    byte[] text = new byte[Math.min(to - from, MAX_QUOTED_BYTES)];
    in.get(from, text);
    return new String(text, US_ASCII);
  }

  static ProtocolException unexpected(ByteBuffer in, int from, int to) {
    return new ProtocolException(
        "the reply '" + quote(in, from, to) + "' is not expected: check the scheme of --target");
  }
}
