package io.batonkv.loadgen.ycsb;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** A record's fields as one value: names and contents in turn, each after its 32-bit length. */
final class Fields {
  private Fields() {}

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
    for (ByteBuffer rest = ByteBuffer.wrap(value); rest.hasRemaining(); ) {
      fields.put(new String(next(rest), UTF_8), next(rest));
    }
    return fields;
  }

  private static byte[] next(ByteBuffer rest) {
    int length = rest.remaining() < Integer.BYTES ? -1 : rest.getInt();
    if (length < 0 || length > rest.remaining()) {
      throw new IllegalArgumentException("its value is not a YCSB record; load the table again");
    }
    byte[] part = new byte[length];
    rest.get(part);
    return part;
  }
}
