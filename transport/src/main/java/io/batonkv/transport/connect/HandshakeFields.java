package io.batonkv.transport.connect;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;

/** The body of a handshake message: fields in a row, each a 16-bit length and its bytes. */
final class HandshakeFields {
  private final ByteArrayOutputStream out = new ByteArrayOutputStream();

  HandshakeFields add(byte[] field) {
    out.write(field.length);
    out.write(field.length >>> 8);
    out.writeBytes(field);
    return this;
  }

  HandshakeFields add(String field) {
    return add(field.getBytes(UTF_8));
  }

  HandshakeFields add(boolean flag) {
    return add(new byte[flag ? 1 : 0]);
  }

  byte[] toBytes() {
    return out.toByteArray();
  }

  /** Reads the next field. Throws {@link BufferUnderflowException} if it is cut short. */
  static byte[] bytes(ByteBuffer in) {
    int length = Short.toUnsignedInt(in.getShort());
    if (length > in.remaining()) {
      throw new BufferUnderflowException();
    }
    byte[] field = new byte[length];
    in.get(field);
    return field;
  }

  static boolean flag(ByteBuffer in) {
    return bytes(in).length > 0;
  }

  static ByteBuffer buffer(ByteBuffer in) {
    return ByteBuffer.wrap(bytes(in)).order(LITTLE_ENDIAN);
  }

  /** The peer's words end up in logs and terminals, so control characters are replaced. */
  static String text(ByteBuffer in) {
    return new String(bytes(in), UTF_8).replaceAll("\\p{Cc}", "?");
  }
}
