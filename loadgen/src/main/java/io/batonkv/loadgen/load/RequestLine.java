package io.batonkv.loadgen.load;

import java.nio.ByteBuffer;
import java.util.Arrays;

/** The text of a request up to its value. Reusable. */
final class RequestLine {
  private byte[] bytes = new byte[64];
  private int length;

  RequestLine clear() {
    length = 0;
    return this;
  }

  RequestLine add(byte[] text) {
    int at = extend(text.length);
    System.arraycopy(text, 0, bytes, at, text.length);
    return this;
  }

  RequestLine add(ByteBuffer text) {
    int at = extend(text.remaining());
    text.get(text.position(), bytes, at, text.remaining());
    return this;
  }

  /** In decimal. It must not be negative. */
  RequestLine add(int number) {
    int digits = 1;
    for (int rest = number; rest >= 10; rest /= 10) {
      digits++;
    }
    int first = extend(digits);
    int rest = number;
    for (int at = length - 1; at >= first; at--) {
      bytes[at] = (byte) ('0' + rest % 10);
      rest /= 10;
    }
    return this;
  }

  byte[] bytes() {
    return bytes;
  }

  int length() {
    return length;
  }

  private int extend(int more) {
    if (length + more > bytes.length) {
      bytes = Arrays.copyOf(bytes, 2 * (length + more));
    }
    length += more;
    return length - more;
  }
}
