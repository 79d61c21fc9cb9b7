package io.batonkv.server.engine;

import io.batonkv.protocol.wire.Status;
import io.batonkv.server.log.Change;
import io.batonkv.server.log.LogRecord;
import io.batonkv.server.log.ShardNote;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * A reply, a record, or both, waiting in the {@link WritePipeline} until it and all before it in
 * its shard are committed. It is reused.
 */
final class PendingWrite {
  final Change change = new Change();
  final ShardNote note = new ShardNote();

  /** Where the key was when the change was decided, which spares a second search. */
  final Bookmark bookmark = new Bookmark();

  /** The change, the note, or null. */
  @Nullable LogRecord record;

  /** Holds the record. */
  @Nullable ByteBuffer bytes;

  int shard;
  long keyHash;
  Kind kind = Kind.WRITE;

  /** The shard's {@link ShardQueue#term} when this was queued. */
  long term;

  /** What a change that was decided here added to the {@link Capacity}. */
  long growth;

  /** The shard's position before this. */
  long epochBefore;

  long indexBefore;

  /** The neighbours in the {@link UncommittedChanges}. */
  @Nullable PendingWrite earlier;

  @Nullable PendingWrite later;

  /** How far the log must be committed. */
  long position;

  @Nullable ReplyTarget target;
  long ticket;
  Status status = Status.OK;
  long number;

  /** The writer's record, and the sequence that it has for as long as it is this write's. */
  RetryTable.@Nullable Result result;

  long sequence;

  /** Where it comes from. */
  enum Kind {
    /** It was decided here, on changes that may yet be dropped, and is then a refusal. */
    WRITE,
    /** It was decided on committed state. */
    READ,
    /** Its reply is in the record of the first attempt, which is ahead of it. */
    REPEAT,
    /** Nothing was decided here: it waits only for the log. */
    FOLLOWED
  }

  /** Whether it is a change that the other copies must have before it is committed. */
  boolean isOwnChange() {
    return record != null && kind != Kind.FOLLOWED;
  }

  /** Tells the writer's record whether the log has this write, which later ones may follow. */
  void noteLogged() {
    if (result != null) {
      result.logged = record != null;
    }
  }
}
