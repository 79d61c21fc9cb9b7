package io.batonkv.loadgen.compare;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** A message in Protocol Buffers, with the two types of field that etcd's calls have. */
final class ProtoMessage {
  private static final int TYPE_BITS = 3;
  private static final int NUMBER = 0;
  private static final int BYTES = 2;

  private final ByteArrayOutputStream encoded = new ByteArrayOutputStream();

  static ProtoMessage of(byte[] bytes) {
    ProtoMessage message = new ProtoMessage();
    message.encoded.writeBytes(bytes);
    return message;
  }

  ProtoMessage add(int field, long number) {
    putVarint(((long) field << TYPE_BITS) | NUMBER);
    putVarint(number);
    return this;
  }

  ProtoMessage add(int field, byte[] bytes) {
    putVarint(((long) field << TYPE_BITS) | BYTES);
    putVarint(bytes.length);
    encoded.writeBytes(bytes);
    return this;
  }

  ProtoMessage add(int field, ProtoMessage inner) {
    return add(field, inner.bytes());
  }

  byte[] bytes() {
    return encoded.toByteArray();
  }

  /** Zero if the field is left out. */
  long number(int field) {
    List<ProtoMessage> found = all(field);
    return found.isEmpty() ? 0 : getVarint(ByteBuffer.wrap(found.get(0).bytes()));
  }

  /** Empty if the field is left out. */
  ProtoMessage first(int field) {
    List<ProtoMessage> found = all(field);
    return found.isEmpty() ? new ProtoMessage() : found.get(0);
  }

  /** The contents of each occurrence of the field. */
  List<ProtoMessage> all(int field) {
    List<ProtoMessage> found = new ArrayList<>();
    ByteBuffer in = ByteBuffer.wrap(bytes());
    while (in.hasRemaining()) {
      long tag = getVarint(in);
      int from = in.position();
      long number = getVarint(in);
      if (tag % (1 << TYPE_BITS) == BYTES) {
        from = in.position();
        in.position(from + Math.toIntExact(number));
      }
      if (tag >>> TYPE_BITS == field) {
        ProtoMessage contents = new ProtoMessage();
        contents.encoded.write(in.array(), from, in.position() - from);
        found.add(contents);
      }
    }
    return found;
  }

  private void putVarint(long number) {
    long rest = number;
    for (; (rest & ~0x7fL) != 0; rest >>>= 7) {
      encoded.write((int) rest | 0x80);
    }
    encoded.write((int) rest);
  }

  private static long getVarint(ByteBuffer in) {
    long number = 0;
    for (int shift = 0; ; shift += 7) {
      byte next = in.get();
      number |= (next & 0x7fL) << shift;
      if (next >= 0) {
        return number;
      }
    }
  }
}
