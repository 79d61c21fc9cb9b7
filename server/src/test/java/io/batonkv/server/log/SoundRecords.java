package io.batonkv.server.log;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.batonkv.protocol.wire.ChangePage;
import io.batonkv.protocol.wire.Item;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.server.log.TransactionRecord.IntentName;
import io.batonkv.transport.link.Fuzzer;
import java.nio.ByteBuffer;
import java.util.List;

/** Records of every kind, in orders that a shard can have. All are about one key. */
public final class SoundRecords {
  public static final String KEY = "k";
  public static final int SHARD = Shards.of(item("", 0, 0).keyHash());

  /** In the year 2096. */
  private static final long FAR_MS = 4_000_000_000_000L;

  private SoundRecords() {}

  /** So many are {@link #ordered}. */
  public static final int ORDERED = 9;

  /** Ordered records, from the index {@code first}. They leave a decision and an intent open. */
  public static List<LogRecord> ordered(long epoch, long first) {
    List<IntentName> elsewhere = List.of(new IntentName(SHARD + 1, 9));
    return List.of(
        HistoryRecord.keep(SHARD, new byte[0], 0, 1, FAR_MS).order(epoch, first),
        change(KeyChange.Kind.PUT, "12", 1).order(epoch, first + 1),
        change(KeyChange.Kind.TOUCH, "", 1).order(epoch, first + 2),
        change(KeyChange.Kind.DELETE, "", 2).order(epoch, first + 3),
        step(TransactionRecord.Kind.PREPARE, 3, List.of()).order(epoch, first + 4),
        step(TransactionRecord.Kind.COMMIT, 3, elsewhere).origin(2, 1).order(epoch, first + 5),
        step(TransactionRecord.Kind.PREPARE, 4, List.of()).order(epoch, first + 6),
        step(TransactionRecord.Kind.ABORT, 4, List.of()).order(epoch, first + 7),
        step(TransactionRecord.Kind.PREPARE, 5, List.of()).order(epoch, first + 8));
  }

  /** What a merge brings, between the notes that begin and end it. */
  public static List<LogRecord> merged() {
    ByteBuffer changes = Fuzzer.buffer(ChangePage.bytesFor(item("v", 6, 0)));
    ChangePage.putChange(changes, ChangePage.Kind.PUT, SHARD, 1, item("v", 6, 0));
    return List.of(
        change(KeyChange.Kind.PUT, "v", 6).unordered(),
        step(TransactionRecord.Kind.PREPARE, 7, List.of()),
        HistoryRecord.piece(SHARD, KEY.getBytes(US_ASCII), 0, FAR_MS, changes.flip()),
        ShardNote.blank().result(SHARD, 1, 6, 6));
  }

  public static KeyChange change(KeyChange.Kind kind, String value, long version) {
    ByteBuffer buffer = Fuzzer.buffer(KeyChange.bytesFor(KEY.length(), value.length()));
    long expiresAtMs = kind == KeyChange.Kind.TOUCH ? FAR_MS : 0;
    return new KeyChange()
        .encode(buffer, 0, kind, item(value, version, expiresAtMs))
        .origin(1, version, version);
  }

  public static byte[] bytesOf(LogRecord record) {
    ByteBuffer bytes = Fuzzer.buffer(record.bytes());
    record.copyTo(bytes, 0);
    return Fuzzer.bytesOf(bytes);
  }

  private static TransactionRecord step(
      TransactionRecord.Kind kind, long version, List<IntentName> participants) {
    boolean writes = kind != TransactionRecord.Kind.ABORT;
    int bytes = writes ? TransactionRecord.bytesForWrite(KEY.length(), 1) : 0;
    TransactionRecord record =
        TransactionRecord.begin(
            kind, SHARD, version, participants, new long[participants.size()], bytes);
    if (writes) {
      record.addWrite(false, item("t", version, 0));
    }
    return record.name(SHARD, version);
  }

  private static Item item(String value, long version, long expiresAtMs) {
    ByteBuffer both = Fuzzer.buffer(KEY.length() + value.length());
    both.put((KEY + value).getBytes(US_ASCII));
    return new Item()
        .key(both, 0, KEY.length())
        .value(both, KEY.length(), value.length())
        .stamp(version, expiresAtMs);
  }
}
