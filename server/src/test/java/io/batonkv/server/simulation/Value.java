package io.batonkv.server.simulation;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.junit.jupiter.api.Assertions.assertNull;

import io.batonkv.server.engine.WorkerState;
import io.batonkv.server.table.Table;
import io.batonkv.server.table.TableWalk;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** What a key holds. Each character is one byte. */
public record Value(String text, long version, long expiresAtMs) {
  /** Every entry of the tables, by key. */
  public static Map<String, Value> allOf(List<WorkerState> workers) {
    Map<String, Value> values = new TreeMap<>();
    for (WorkerState contents : workers) {
      Table table = contents.table();
      TableWalk walk = table.walk();
      for (TableWalk.Step step = walk.next(); step != TableWalk.Step.END; step = walk.next()) {
        if (step == TableWalk.Step.ENTRY) {
          ByteBuffer bytes = ByteBuffer.allocate(table.valueLength());
          table.copyValue(bytes, 0);
          String key = text(walk.key().keyBuffer(), walk.key().keyOffset(), walk.key().keyLength());
          Value value =
              new Value(text(bytes, 0, bytes.capacity()), table.version(), table.expiresAtMs());
          assertNull(values.put(key, value), "two workers have the key");
        }
      }
    }
    return values;
  }

  static String text(ByteBuffer buffer, int offset, int length) {
    byte[] bytes = new byte[length];
    buffer.get(offset, bytes);
    return new String(bytes, ISO_8859_1);
  }

  boolean hasExpired(long nowMs) {
    return expiresAtMs != 0 && expiresAtMs <= nowMs;
  }

  @Override
  public String toString() {
    return "%.20s (%d B, version %d, expiry %d)"
        .formatted(text, text.length(), version, expiresAtMs);
  }
}
