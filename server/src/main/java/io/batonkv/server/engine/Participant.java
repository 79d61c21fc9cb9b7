package io.batonkv.server.engine;

import io.batonkv.protocol.wire.Item;
import io.batonkv.protocol.wire.KeyAccess;
import io.batonkv.protocol.wire.Request;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.protocol.wire.Status;
import io.batonkv.server.log.LogRecord;
import io.batonkv.server.log.TransactionRecord;
import io.batonkv.server.log.TransactionRecord.IntentName;
import io.batonkv.server.table.Table;
import io.batonkv.server.time.ExpiryClock;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;
import org.agrona.collections.LongArrayList;
import org.jspecify.annotations.Nullable;

/**
 * A worker's part in transactions, as the primary of its shards: it checks keys, locks them, and
 * logs each step. It never waits for a lock, so transactions cannot deadlock: one that meets a lock
 * has a conflict.
 *
 * <p>An answer may come at once, or from within the {@link WritePipeline}.
 */
final class Participant {
  /** A record's list of forgotten decisions stays small, however many have piled up. */
  private static final int MAX_FORGOTTEN = 1024;

  private static final long[] NONE = {};

  private final WorkerState contents;
  private final OpenTransactions open;
  private final WritePipeline pipeline;
  private final ServingState servingState;
  private final KeyLocks locks;
  private final ExpiryClock clock;

  private final LogRecord.WriteVisitor unlock;

  /** The shards whose intents have locked their keys. Only a primary's do. */
  private final BitSet led = new BitSet(Shards.COUNT);

  /** Each intent once for each of its records that is in the pipeline. */
  private final Map<IntentName, Integer> inPipeline = new HashMap<>();

  /** By shard: decisions that this node has forgotten, and that the other copies have yet to. */
  private final LongArrayList[] forgotten = new LongArrayList[Shards.COUNT];

  Participant(
      WorkerState contents,
      WritePipeline pipeline,
      ServingState servingState,
      KeyLocks locks,
      ExpiryClock clock) {
    this.contents = contents;
    this.pipeline = pipeline;
    this.servingState = servingState;
    this.locks = locks;
    this.clock = clock;
    open = contents.transactions();
    unlock = (keyHash, kind, write) -> locks.unlock(keyHash);
    Arrays.setAll(forgotten, shard -> new LongArrayList());
  }

  /** Comes before the shard is served or can be READ. */
  void lead(int shard) {
    if (!led.get(shard)) {
      led.set(shard);
      open.intents(shard)
          .forEach(intent -> intent.forEachKey((keyHash, kind, write) -> locks.lock(keyHash)));
    }
  }

  /** Comes after the shard's writes under way have been answered. */
  void resign(int shard) {
    if (led.get(shard)) {
      led.clear(shard);
      locks.clear(shard);
      forgotten[shard].clear();
    }
  }

  /** Whether this node may speak for the shard, and promise that what it logs will last. */
  boolean canPromise(int shard) {
    return servingState.serves(shard) && !servingState.hasTooFewCopies(shard);
  }

  /**
   * Whether the shard can take a transaction's step now, as it will be once the writes ahead are
   * applied: OK, CONFLICT, or MOVED for "not now". The answer holds for a record that is taken in
   * this same step, so an absent key may have come and gone, unless the transaction forbids that.
   *
   * @param reads whether the keys that were only read count too
   */
  Status check(int shard, ByteBuffer accesses, long ticket, boolean reads) {
    if (!canPromise(shard) || pipeline.isBacklogged(shard)) {
      return Status.MOVED;
    }
    for (KeyAccess access = new KeyAccess(accesses); access.next(); ) {
      long keyHash = access.keyHash();
      if (!access.isWrite() && !reads) {
        continue;
      } else if (access.isWrite() ? !locks.isFreeFor(keyHash, ticket) : locks.isLocked(keyHash)) {
        return Status.CONFLICT;
      }

      WriteDecider latest =
          pipeline.intake.select(accesses, access.keyOffset(), access.keyLength(), keyHash);
      if (access.seen() != KeyAccess.UNREAD
          && (latest.version() != Math.max(access.seen(), Request.NO_VERSION)
              || !isAsSeen(latest.expiresAtMs(), access.seenExpiry()))) {
        return Status.CONFLICT;
      } else if (access.mustHaveStayedAbsent()
          && (pipeline.isChanging(keyHash) || !hasStayedAbsent(keyHash, access.seen()))) {
        return Status.CONFLICT;
      } else if (!access.isWrite()) {
        locks.release(keyHash, ticket);
      }
    }
    return Status.OK;
  }

  /**
   * Whether the keys that were only read have been as they were seen ever since: as {@link #check}.
   */
  Status validate(int shard, ByteBuffer accesses, long ticket) {
    if (!servingState.serves(shard)) {
      return Status.MOVED;
    }
    boolean valid = true;
    for (KeyAccess access = new KeyAccess(accesses); access.next(); ) {
      Item key = new Item().key(accesses, access.keyOffset(), access.keyLength());
      valid &=
          access.isWrite()
              || validate(access.keyHash(), key, access.seen(), access.seenExpiry(), ticket);
    }
    return valid ? Status.OK : Status.CONFLICT;
  }

  /** The same for one key of a shard that is served. It ends the ticket's reservation. */
  boolean validate(long keyHash, Item key, long seen, long seenExpiry, long ticket) {
    Table table = contents.table();
    boolean valid;
    if (locks.isLocked(keyHash)) {
      valid = false;
    } else if (table.find(keyHash, key)) {
      valid =
          table.version() == seen
              && isAsSeen(table.expiresAtMs(), seenExpiry)
              && (table.expiresAtMs() == 0 || table.expiresAtMs() > clock.nowMs());
    } else {
      valid = hasStayedAbsent(keyHash, seen);
    }
    locks.release(keyHash, ticket);
    return valid;
  }

  /** Logs and locks the writes, which have just been checked. Returns null if there is no room. */
  @Nullable TransactionRecord prepare(ShardMessage message, Answer answer) {
    TransactionRecord intent =
        encode(TransactionRecord.Kind.PREPARE, message.shard(), message.accesses(), List.of(), NONE)
            .name(message.home(), message.transaction());
    Answer onLogged =
        (status, number) -> {
          countInPipeline(intent, -1);
          if (status == Status.FULL) {
            intent.forEachKey(unlock);
          }
          answer.accept(status, number);
        };
    return takeFor(intent, () -> lockAndTake(intent, message.charge(), onLogged)) ? intent : null;
  }

  /**
   * Logs the record that commits a transaction: its decision, with the writes of its home shard.
   * Those are the intent's, if it has one there, and else they have just been checked. Returns
   * false if there is no room.
   */
  boolean decide(Commit commit, @Nullable TransactionRecord intent, Answer answer) {
    int home = commit.home.shard();
    long[] obeyed = forgotten[home].toLongArray();
    obeyed = Arrays.copyOf(obeyed, Math.min(obeyed.length, MAX_FORGOTTEN));
    forgotten[home].subList(0, obeyed.length).clear();
    TransactionRecord record =
        intent != null
            ? commitOf(intent, commit.intents, obeyed)
            : encode(
                TransactionRecord.Kind.COMMIT,
                home,
                commit.home.accesses(),
                commit.intents,
                obeyed);
    record.name(home, commit.id).origin(commit.writer, commit.sequence);
    if (intent != null) {
      end(intent, record, answer);
      return true;
    }
    return lockAndTake(
        record,
        commit.charge,
        (status, number) -> {
          record.forEachKey(unlock);
          answer.accept(status, number);
        });
  }

  /** Answers a {@link ShardMessage.Kind#COMMIT} or an {@link ShardMessage.Kind#ABORT}. */
  void resolve(IntentName name, boolean commit, Answer answer) {
    TransactionRecord intent = open.intent(name.shard(), name.version());
    if (!canPromise(name.shard()) || inPipeline.containsKey(name)) {
      answer.accept(Status.MOVED, 0);
    } else if (intent == null) {
      answer.accept(Status.OK, 0);
    } else {
      resolve(intent, commit, answer);
    }
  }

  /** Ends an intent that has been taken, and that no other record ends. */
  void resolve(TransactionRecord intent, boolean commit, Answer answer) {
    end(
        intent,
        commit
            ? commitOf(intent, List.of(), NONE)
            : TransactionRecord.begin(
                TransactionRecord.Kind.ABORT, intent.shard(), intent.version(), List.of(), NONE, 0),
        answer);
  }

  /** The shard's next decision tells its other copies, which meanwhile keep this one needlessly. */
  void forget(int home, long transaction) {
    open.forget(home, transaction);
    forgotten[home].addLong(transaction);
  }

  /**
   * Whatever may run out of memory comes before the record is taken, and is undone if it is not.
   */
  private boolean lockAndTake(TransactionRecord record, int wanted, Answer onLogged) {
    LongArrayList hashes = new LongArrayList();
    record.forEachKey((keyHash, kind, write) -> hashes.addLong(keyHash));
    int locked = 0;
    boolean taken = false;
    try {
      for (; locked < hashes.size(); locked++) {
        pipeline.uses.onUse(hashes.getLong(locked));
        locks.lock(hashes.getLong(locked));
      }
      taken = pipeline.intake.take(record, OpenTransactions.charge(record), wanted, onLogged);
      return taken;
    } finally {
      for (int i = 0; !taken && i < locked; i++) {
        locks.unlock(hashes.getLong(i));
      }
    }
  }

  /** The same for the count of an intent's records. */
  private boolean takeFor(TransactionRecord intent, BooleanSupplier take) {
    countInPipeline(intent, 1);
    boolean taken = false;
    try {
      taken = take.getAsBoolean();
      return taken;
    } finally {
      if (!taken) {
        countInPipeline(intent, -1);
      }
    }
  }

  /** The intent has taken the room for its writes, so only a disk that fails can refuse this. */
  private void end(TransactionRecord intent, TransactionRecord record, Answer answer) {
    Answer onLogged =
        (status, number) -> {
          countInPipeline(intent, -1);
          if (status != Status.FULL) {
            intent.forEachKey(unlock);
          }
          answer.accept(status, number);
        };
    takeFor(intent, () -> pipeline.intake.take(record, 0, 0, onLogged));
  }

  /** As far as the writes that have been applied tell. */
  private boolean hasStayedAbsent(long keyHash, long stamp) {
    return contents.table().absence(keyHash) == stamp || locks.isReservedAs(keyHash, stamp);
  }

  private boolean isAsSeen(long expiresAtMs, long seenExpiry) {
    return seenExpiry == KeyAccess.ANY_EXPIRY || seenExpiry == clock.toWallMs(expiresAtMs);
  }

  private long expiryOf(KeyAccess write) {
    return write.ttlMs() < 0
        ? Math.max(1, clock.leadMs() - write.ttlMs())
        : WriteDecider.expiryAfter(write.ttlMs(), clock::nowMs);
  }

  private void countInPipeline(TransactionRecord intent, int change) {
    inPipeline.merge(
        new IntentName(intent.shard(), intent.version()),
        change,
        (count, more) -> count + more == 0 ? null : count + more);
  }

  private TransactionRecord encode(
      TransactionRecord.Kind kind,
      int shard,
      ByteBuffer accesses,
      List<IntentName> participants,
      long[] obeyed) {
    Item item = new Item();
    int bytes = 0;
    for (KeyAccess access = new KeyAccess(accesses); access.next(); ) {
      bytes +=
          access.isWrite()
              ? TransactionRecord.bytesForWrite(access.keyLength(), access.valueLength())
              : 0;
    }
    TransactionRecord record =
        TransactionRecord.begin(kind, shard, contents.nextVersion(), participants, obeyed, bytes);
    for (KeyAccess access = new KeyAccess(accesses); access.next(); ) {
      if (access.isWrite()) {
        item.key(accesses, access.keyOffset(), access.keyLength())
            .value(accesses, access.keyOffset() + access.keyLength(), access.valueLength())
            .stamp(0, expiryOf(access));
        record.addWrite(access.kind() == KeyAccess.Kind.DELETE, item);
      }
    }
    return record;
  }

  private static TransactionRecord commitOf(
      TransactionRecord intent, List<IntentName> participants, long[] obeyed) {
    TransactionRecord record =
        TransactionRecord.begin(
            TransactionRecord.Kind.COMMIT,
            intent.shard(),
            intent.version(),
            participants,
            obeyed,
            intent.writeBytes());
    record.addWrites(intent);
    return record;
  }
}
