package io.batonkv.loadgen.ycsb;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** A record's fields as one value: names and contents in turn, each after its 32-bit length. */
final class RecordFields {
  private RecordFields() {}

  static byte[] encode(Map<String, byte[]> fields) {
    List<byte[]> parts = new ArrayList<>();
    fields.forEach(
        (name, content) -> {
          parts.add(name.getBytes(UTF_8));
          parts.add(content);
        });
    ByteBuffer value =
        ByteBuffer.allocate(parts.stream().mapToInt(part -> Integer.BYTES + part.length).sum());
    parts.forEach(part -> value.putInt(part.length).put(part));
    return value.array();
  }

  /** Throws {@link IllegalArgumentException} if the value is something else. */
  static Map<String, byte[]> decode(byte[] value) {
    Map<String, byte[]> fields = new LinkedHashMap<>();
    ByteBuffer rest = ByteBuffer.wrap(value);
    // A record has at least one field, and no empty name, so that zeros do not pass for one.
    do {
      fields.put(new String(next(rest, 1), UTF_8), next(rest, 0));
    } while (rest.hasRemaining());
    return fields;
  }

  private static byte[] next(ByteBuffer rest, int minLength) {
    int length = rest.remaining() < Integer.BYTES ? -1 : rest.getInt();
    if (length < minLength || length > rest.remaining()) {
      throw new IllegalArgumentException(
          "its value is not a YCSB record, and was left as it is; choose another table with -p table=NAME");
    }
    byte[] part = new byte[length];
    rest.get(part);
    return part;
  }
}
