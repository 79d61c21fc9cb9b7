package io.batonkv.server.ops;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.nio.ByteBuffer;
import java.util.List;

/** An entry that compares by content: each character is one byte. */
record BackedUpEntry(String key, String value, long version, long expiresAtMs) {
  static EntrySource source(List<BackedUpEntry> entries) {
    return sink -> {
      for (BackedUpEntry entry : entries) {
        sink.accept(
            EntrySink.Kind.ENTRY,
            bytes(entry.key),
            bytes(entry.value),
            entry.version,
            entry.expiresAtMs);
      }
    };
  }

  static EntrySink into(List<BackedUpEntry> entries) {
    return (kind, key, value, version, expiresAtMs) ->
        entries.add(new BackedUpEntry(text(key), text(value), version, expiresAtMs));
  }

  /** The position is left at the limit, which a sink must ignore. */
  private static ByteBuffer bytes(String text) {
    return ByteBuffer.allocate(text.length() + 3)
        .put(text.getBytes(ISO_8859_1))
        .limit(text.length());
  }

  private static String text(ByteBuffer bytes) {
    return ISO_8859_1.decode(bytes).toString();
  }
}
