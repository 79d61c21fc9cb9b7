package io.batonkv.server.engine;

import io.batonkv.protocol.wire.Shards;
import io.batonkv.server.log.Frame;
import io.batonkv.server.log.KeyChange;
import io.batonkv.server.log.LogRecord;
import io.batonkv.server.log.TransactionRecord;
import java.util.BitSet;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What a worker's applied records say of transactions that have yet to end everywhere: the intents
 * in its shards, and the decisions that other shards may still need. Like the table, it is on every
 * copy of a shard, goes into snapshots, and moves with the shard.
 */
public final class OpenTransactions {
  private static final long[] NONE = {};

  /** By version. Versions are unique only within a shard. */
  private final List<Map<Long, TransactionRecord>> intents = perShard();

  /** By transaction. Each is a record with only the participants. */
  private final List<Map<Long, TransactionRecord>> decisions = perShard();

  private long charge;
  private long bytes;

  /** What the puts of a record count for in the {@link Capacity}. */
  static long charge(TransactionRecord record) {
    long[] sum = {0};
    record.forEachKey(
        (keyHash, kind, item) ->
            sum[0] +=
                kind == KeyChange.Kind.PUT
                    ? Capacity.charge(item.keyLength(), item.valueLength())
                    : 0);
    return sum[0];
  }

  /**
   * Takes in a record, but not its writes. It keeps a PREPARE, which must be no one else's view.
   */
  void apply(TransactionRecord record) {
    int shard = record.shard();
    count(intents.get(shard).remove(record.version()), -1);
    record.forEachForgotten(transaction -> forget(shard, transaction));
    if (record.kind() == TransactionRecord.Kind.PREPARE) {
      intents.get(shard).put(record.version(), record.order(0, 0));
      count(record, 1);
    } else if (record.isDecision()) {
      TransactionRecord decision =
          TransactionRecord.begin(
                  TransactionRecord.Kind.COMMIT, shard, 0, record.participants(), NONE, 0)
              .name(shard, record.transaction());
      count(decisions.get(shard).put(decision.transaction(), decision), -1);
      count(decision, 1);
    }
  }

  public Collection<TransactionRecord> intents(int shard) {
    return intents.get(shard).values();
  }

  /**
   * Visits the keys that have an intent in these shards. Its transaction may have committed, so the
   * table may lack such a key, or have its old value.
   */
  void forEachIntentKey(BitSet shards, LogRecord.WriteVisitor visitor) {
    for (int shard = shards.nextSetBit(0);
        bytes > 0 && shard >= 0;
        shard = shards.nextSetBit(shard + 1)) {
      if (!intents.get(shard).isEmpty()) {
        intents(shard).forEach(intent -> intent.forEachKey(visitor));
      }
    }
  }

  public Collection<TransactionRecord> decisions(int shard) {
    return decisions.get(shard).values();
  }

  @Nullable TransactionRecord intent(int shard, long version) {
    return intents.get(shard).get(version);
  }

  public @Nullable TransactionRecord decision(int home, long transaction) {
    return decisions.get(home).get(transaction);
  }

  /**
   * Visits records, outside the shard's order, that give an empty one of these the shard's state.
   */
  public void forEach(int shard, Consumer<TransactionRecord> action) {
    intents(shard).forEach(action);
    decisions(shard).forEach(action);
  }

  /** Drops a decision that all of its participants have obeyed. */
  void forget(int home, long transaction) {
    count(decisions.get(home).remove(transaction), -1);
  }

  void clear(int shard) {
    forEach(shard, record -> count(record, -1));
    intents.get(shard).clear();
    decisions.get(shard).clear();
  }

  /** What the intents count for in the {@link Capacity}. */
  long charge() {
    return charge;
  }

  /** What all would take in a snapshot. */
  public long bytes() {
    return bytes;
  }

  private void count(@Nullable TransactionRecord record, int sign) {
    if (record != null) {
      charge += sign * charge(record);
      bytes += (long) sign * (Frame.HEADER_BYTES + 1 + record.bytes());
    }
  }

  private static List<Map<Long, TransactionRecord>> perShard() {
    return Stream.<Map<Long, TransactionRecord>>generate(LinkedHashMap::new)
        .limit(Shards.COUNT)
        .toList();
  }
}
