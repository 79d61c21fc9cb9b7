package io.batonkv.server.ops;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.batonkv.server.fuzz.FuzzTarget;
import io.batonkv.server.log.DamagedFileException;
import io.batonkv.server.log.FileHeader;
import io.batonkv.transport.link.Fuzzer;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.zip.CRC32C;

/**
 * Reads a backup whose records are the parts, as a restore does. If it is accepted, the entries to
 * restore must be what its records leave when they are applied in order.
 */
public final class BackupFuzzTarget implements FuzzTarget {
  @Override
  public List<List<byte[]>> soundInputs() throws IOException {
    List<EntrySink.Kind> kinds = List.of(EntrySink.Kind.values());
    List<List<byte[]>> inputs = new ArrayList<>();
    for (int count = 0; count <= kinds.size(); count++) {
      List<EntrySink.Kind> chosen = kinds.subList(0, count);
      ByteArrayOutputStream out = new ByteArrayOutputStream();
      EntryFileWriter.write(EntryFile.BACKUP, out, 0, sink -> writeRecords(chosen, sink));
      inputs.add(recordsOf(out.toByteArray()));
    }
    return inputs;
  }

  @Override
  public boolean accepts(List<byte[]> parts) throws IOException {
    byte[] file = fileOf(parts);
    EntrySource records =
        sink ->
            EntryFileReader.read(
                EntryFile.BACKUP, Path.of("a.backup"), new ByteArrayInputStream(file), sink);
    Map<String, BackedUpEntry> expected = new HashMap<>();
    try {
      records.forEach(applyingTo(expected));
    } catch (DamagedFileException e) {
      return false;
    }
    List<BackedUpEntry> restored = new ArrayList<>();
    try (LastChanges last = new LastChanges(parts.size())) {
      records.forEach(last.noting());
      records.forEach(last.keeping(BackedUpEntry.into(restored)));
    }
    Map<String, BackedUpEntry> found = new HashMap<>();
    restored.forEach(entry -> found.put(entry.key(), entry));
    assertEquals(expected, found);
    return true;
  }

  /** A record's checksum follows its value, so a length within the limit is taken on trust. */
  @Override
  public long maxAllocatedBytes(List<byte[]> parts) {
    return Fuzzer.MAX_ALLOCATED_BYTES + EntryFile.MAX_VALUE_BYTES;
  }

  private static EntrySink applyingTo(Map<String, BackedUpEntry> entries) {
    return (kind, key, value, version, expiresAtMs) -> {
      List<BackedUpEntry> one = new ArrayList<>();
      BackedUpEntry.into(one).accept(kind, key, value, version, expiresAtMs);
      String name = one.get(0).key();
      switch (kind) {
        case ENTRY, PUT -> entries.put(name, one.get(0));
        case DELETE -> entries.remove(name);
        case TOUCH ->
            entries.computeIfPresent(
                name,
                (same, old) -> new BackedUpEntry(name, old.value(), old.version(), expiresAtMs));
      }
    };
  }

  /** Each kind is of two keys, one of which it shares with the next kind. */
  private static void writeRecords(List<EntrySink.Kind> kinds, EntrySink sink) throws IOException {
    for (int i = 0; i < 2 * kinds.size(); i++) {
      EntrySink.Kind kind = kinds.get(i / 2);
      boolean hasValue = kind == EntrySink.Kind.ENTRY || kind == EntrySink.Kind.PUT;
      sink.accept(kind, bytes("k" + (i + 1) / 2 % 4), bytes(hasValue ? "v" : ""), 1 + i, i % 2);
    }
  }

  private static ByteBuffer bytes(String text) {
    return ByteBuffer.wrap(text.getBytes(US_ASCII));
  }

  private static byte[] fileOf(List<byte[]> records) {
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    out.writeBytes(EntryFile.BACKUP.encode());
    CRC32C crc = new CRC32C();
    for (byte[] record : records) {
      EntryFile.startChecksum(crc, out.size());
      crc.update(record);
      out.writeBytes(record);
      out.writeBytes(ByteBuffer.allocate(Integer.BYTES).putInt((int) crc.getValue()).array());
    }
    return out.toByteArray();
  }

  private static List<byte[]> recordsOf(byte[] file) {
    ByteBuffer in = ByteBuffer.wrap(file);
    List<byte[]> records = new ArrayList<>();
    for (int at = FileHeader.BYTES; at < file.length; ) {
      int keyLength = in.getShort(at) & ((1 << EntryFile.KIND_SHIFT) - 1);
      int end = at + EntryFile.FIXED_BYTES + keyLength + in.getInt(at + Short.BYTES);
      records.add(Arrays.copyOfRange(file, at, end));
      at = end + EntryFile.CHECKSUM_BYTES;
    }
    return records;
  }
}
