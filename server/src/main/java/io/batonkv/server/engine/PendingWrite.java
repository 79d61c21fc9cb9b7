package io.batonkv.server.engine;

import io.batonkv.protocol.wire.Status;
import io.batonkv.server.log.HistoryRecord;
import io.batonkv.server.log.KeyChange;
import io.batonkv.server.log.LogRecord;
import io.batonkv.server.log.ShardNote;
import io.batonkv.server.log.TransactionRecord;
import io.batonkv.server.stats.RequestTimer;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** A record, a reply, or both, on the way through the {@link WritePipeline}. It is reused. */
final class PendingWrite extends RequestTimer {
  /** Where it comes from. */
  enum Kind {
    /** It was decided here, on changes that may yet be dropped, and is then a refusal. */
    WRITE,
    /** It was decided on committed state. */
    READ,
    /** Its reply is in the record of the first attempt, which is ahead of it. */
    REPEAT,
    /** It came from a primary or from the files, or its shard has been resigned. */
    FOLLOWED
  }

  WritePipeline.Stage stage = WritePipeline.Stage.DECIDE;
  Kind kind = Kind.WRITE;
  int shard;
  long keyHash;

  /** How far the log must be committed. */
  long position;

  /** Whether the log has been committed that far. */
  boolean synced;

  /** The record's index, if it is ordered. */
  long index;

  /** One of the views below, of the body of the frame, or null. */
  @Nullable LogRecord record;

  final KeyChange change = new KeyChange();
  final TransactionRecord transaction = new TransactionRecord();
  final ShardNote note = new ShardNote();
  final HistoryRecord history = new HistoryRecord();

  /** A copy of a PREPARE, which outlives the write. It is made while memory may still run out. */
  @Nullable TransactionRecord intent;

  // Where the WriteRing has put the record's frame.
  ByteBuffer buffer = WriteRing.NOWHERE;
  int frameOffset;
  int frameBytes;

  /** What it counts for in the pipeline's limits. */
  int weight;

  /** What the change has added to the {@link Capacity}, if it was decided here. */
  long growth;

  // The reply.
  @Nullable LateReplies target;
  long ticket;

  Status status = Status.OK;
  long number;

  /** Whether it is a client's write, whose time is kept. */
  boolean timed;

  /** The writer's record, and the sequence that it has for as long as it is this write's. */
  RetryTable.@Nullable Result result;

  long sequence;

  // The neighbours in the UncommittedChanges.
  @Nullable PendingWrite earlier;
  @Nullable PendingWrite later;

  /** The one behind it in its {@link Fifo}. */
  @Nullable PendingWrite next;

  /** The one behind it in its {@link ShardQueue}. */
  @Nullable PendingWrite nextInShard;

  /** Whether it has a record that was decided here. */
  boolean isOwn() {
    return record != null && kind != Kind.FOLLOWED;
  }

  /** Whether later decisions must see it. A transaction's keys are locked instead. */
  boolean isOwnChange() {
    return isOwn() && record instanceof KeyChange;
  }

  /** Its view for a record of this class. */
  LogRecord viewFor(LogRecord other) {
    if (other instanceof HistoryRecord) {
      return history;
    }
    return other instanceof KeyChange ? change : other instanceof ShardNote ? note : transaction;
  }

  /** A queue that is linked through its writes, so that adding one needs no memory. */
  static final class Fifo {
    @Nullable PendingWrite first;
    private @Nullable PendingWrite last;

    void add(PendingWrite write) {
      write.next = null;
      if (last == null) {
        first = write;
      } else {
        last.next = write;
      }
      last = write;
    }

    /** Takes out the write, which must be the first. */
    void remove(PendingWrite write) {
      assert write == first;
      first = write.next;
      if (first == null) {
        last = null;
      }
    }
  }
}
