package io.batonkv.server.store;

import io.batonkv.client.internal.wire.Status;
import io.batonkv.server.log.Change;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * A reply, a change, or both, waiting in the {@link Pipeline} until all before it is committed. It
 * is reused.
 */
final class Write {
  private static final long NOT_FLUSHED = Long.MAX_VALUE;

  final Change change = new Change();

  /** Holds the change, if there is one. */
  @Nullable ByteBuffer bytes;

  long keyHash;

  /** What the change added to the {@link Capacity}. */
  long growth;

  /** The epoch of the shard's change before this one. */
  long epochBefore;

  /** The neighbours in the {@link Overlay}. */
  @Nullable Write earlier;

  @Nullable Write later;

  /** How far the log must be committed. */
  long position = NOT_FLUSHED;

  @Nullable ReplyTarget target;
  long ticket;
  Kind kind = Kind.WRITE;
  Status status = Status.OK;
  long number;

  /** The writer's record, and the sequence that it has for as long as it is this write's. */
  Results.@Nullable Result result;

  long sequence;

  /** Where the reply comes from. */
  enum Kind {
    /** It was decided on changes that may yet be dropped, and is then a refusal. */
    WRITE,
    /** It was decided on committed state. */
    READ,
    /** From the record of the first attempt, which is ahead of it. */
    REPEAT
  }

  boolean isFlushed() {
    return position != NOT_FLUSHED;
  }

  void clear() {
    position = NOT_FLUSHED;
    target = null;
    result = null;
  }
}
