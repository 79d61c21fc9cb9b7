package io.batonkv.server.resp;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.batonkv.client.internal.CallFailure;
import io.batonkv.transport.link.BufferPool;
import io.batonkv.transport.link.ByteQueue;
import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;

/** Encodes replies at the end of a queue of bytes. */
final class RespWriter {
  final ByteQueue bytes;

  /** 2 or 3, as the client has chosen with HELLO. */
  int protocol = 2;

  /** Hears the length of each string before memory is taken for it, and may throw. */
  private final IntConsumer beforeString;

  RespWriter(BufferPool buffers, IntConsumer beforeString) {
    bytes = new ByteQueue(buffers);
    this.beforeString = beforeString;
  }

  void ok() {
    status("OK");
  }

  void status(String text) {
    line('+', text);
  }

  void error(String text) {
    line('-', text.replace('\r', ' ').replace('\n', ' '));
  }

  void error(CallFailure failure) {
    if (failure.equals(CallFailure.NOT_A_NUMBER)) {
      error(RespError.NOT_AN_INTEGER);
    } else if (failure.equals(CallFailure.OVERFLOW)) {
      error(RespError.OVERFLOW);
    } else {
      String code =
          switch (failure.kind()) {
            case FULL -> "OOM ";
            case UNAVAILABLE -> "TRYAGAIN ";
            case OUTCOME_UNKNOWN -> "INDOUBT ";
            case DENIED -> "NOPERM ";
            case INVALID, SECRET -> "ERR ";
          };
      error(code + failure.message());
    }
  }

  void integer(long value) {
    header(':', value);
  }

  void flag(boolean value) {
    integer(value ? 1 : 0);
  }

  void nil() {
    nothing('$');
  }

  void nilArray() {
    nothing('*');
  }

  void array(int elements) {
    header('*', elements);
  }

  void set(int elements) {
    header(protocol == 3 ? '~' : '*', elements);
  }

  void map(int pairs) {
    header(protocol == 3 ? '%' : '*', protocol == 3 ? pairs : 2L * pairs);
  }

  void bulk(byte @Nullable [] value) {
    if (value == null) {
      nil();
    } else {
      string('$', value);
    }
  }

  void bulk(String text) {
    string('$', text.getBytes(ISO_8859_1));
  }

  /** Lines for people to read. */
  void verbatim(String text) {
    string(protocol == 3 ? '=' : '$', ((protocol == 3 ? "txt:" : "") + text).getBytes(ISO_8859_1));
  }

  /** Begins a string, whose bytes and {@link #endLine} the caller adds. */
  void beginBulk(int length) {
    header('$', length);
  }

  void endLine() {
    crlf(bytes.extend(2));
  }

  /** Takes over all that another has written. */
  void take(RespWriter other) {
    bytes.append(other.bytes.buffer(), other.bytes.head(), other.bytes.size());
    other.bytes.clear();
  }

  private void nothing(char typeInResp2) {
    if (protocol == 3) {
      line('_', "");
    } else {
      header(typeInResp2, -1);
    }
  }

  private void string(char type, byte[] value) {
    beforeString.accept(value.length);
    header(type, value.length);
    int at = bytes.extend(value.length + 2);
    bytes.buffer().put(at, value);
    crlf(at + value.length);
  }

  private void line(char type, String text) {
    int at = bytes.extend(text.length() + 3);
    byte[] out = bytes.buffer().array();
    out[at++] = (byte) type;
    for (int i = 0; i < text.length(); i++) {
      out[at++] = (byte) text.charAt(i);
    }
    crlf(at);
  }

  private void header(char type, long value) {
    int length = value < 0 ? 3 : 2;
    for (long rest = value / 10; rest != 0; rest /= 10) {
      length++;
    }
    int at = bytes.extend(length + 2);
    byte[] out = bytes.buffer().array();
    out[at] = (byte) type;
    out[at + 1] = '-';
    int digit = at + length;
    long rest = value;
    do {
      out[--digit] = (byte) ('0' + Math.abs(rest % 10));
      rest /= 10;
    } while (rest != 0);
    crlf(at + length);
  }

  private void crlf(int at) {
    bytes.buffer().put(at, (byte) '\r').put(at + 1, (byte) '\n');
  }
}
