package io.batonkv.server.engine;

import io.batonkv.protocol.wire.Status;
import java.util.ArrayList;
import java.util.List;
import org.agrona.collections.Long2ObjectHashMap;
import org.jspecify.annotations.Nullable;

/**
 * How each writer's latest write ended, so that a retry is answered and not done again. A writer
 * has one write under way at a time, and its sequences grow.
 *
 * <p>Memory is bounded by two generations: when the newer is full, the older is dropped. All that
 * stays of it is {@link #forgotten}, up to which a request without a record may be a repeat.
 */
public final class RetryTable {
  static final int WRITERS_PER_GENERATION = 1 << 17;

  /** What a request is, as far as the records tell. */
  enum Verdict {
    NEW,
    REPEAT,
    FORGOTTEN
  }

  /** Takes the record of a write that has ended. */
  public interface Visitor {
    void onResult(long writer, long sequence, int shard, Status status, long number);
  }

  private final int writersPerGeneration;
  private Generation recent = new Generation();
  private Generation older = new Generation();
  private long forgotten;
  private volatile int size;

  RetryTable(int writersPerGeneration) {
    this.writersPerGeneration = writersPerGeneration;
  }

  /** The highest sequence whose record may have been dropped. */
  public long forgotten() {
    return forgotten;
  }

  public void forgetUpTo(long sequence) {
    forgotten = Math.max(forgotten, sequence);
  }

  /** Any thread may ask. */
  public int size() {
    return size;
  }

  /** Puts back a record from a file, unless the writer has a later one. */
  public void restore(long writer, long sequence, int shard, Status status, long number) {
    Result known = find(writer);
    if (known == null || known.sequence <= sequence) {
      Result restored = begin(writer, sequence, shard);
      restored.end(sequence, status, number);
      restored.logged = status == Status.OK;
    }
  }

  /** Goes through the present records, a step at a time, while others are added and changed. */
  public Cursor cursor() {
    return new Cursor(older.records, recent.records);
  }

  /** Takes back a shard's results, since the writes that they speak of are being wiped. */
  void retract(int shard) {
    for (Generation generation : List.of(older, recent)) {
      for (Result result : generation.records) {
        if (result.shard == shard && result.status != Status.FORGOTTEN) {
          result.retract(result.sequence);
        }
      }
    }
  }

  Verdict judge(long writer, long sequence) {
    Result known = find(writer);
    if (known != null && known.sequence >= sequence) {
      return known.sequence == sequence ? Verdict.REPEAT : Verdict.FORGOTTEN;
    }
    return sequence > forgotten ? Verdict.NEW : Verdict.FORGOTTEN;
  }

  /** Whether this write made a change that is in the log, committed or not. */
  boolean isLogged(long writer, long sequence) {
    Result known = find(writer);
    return known != null && known.sequence == sequence && known.logged;
  }

  @Nullable Result find(long writer) {
    Result result = recent.byWriter.get(writer);
    return result != null ? result : older.byWriter.get(writer);
  }

  /** Makes this the writer's latest write, with no outcome yet. */
  Result begin(long writer, long sequence, int shard) {
    Result result = recent.byWriter.get(writer);
    if (result == null) {
      if (recent.records.size() == writersPerGeneration) {
        forgetUpTo(older.highestSequence);
        older = recent;
        recent = new Generation();
      }
      result = new Result(writer);
      recent.byWriter.put(writer, result);
      recent.records.add(result);
      size = recent.records.size() + older.records.size();
    }
    recent.highestSequence = Math.max(recent.highestSequence, sequence);
    result.sequence = sequence;
    result.shard = shard;
    result.status = null;
    result.logged = false;
    return result;
  }

  /** One writer's record, which its next write takes over. */
  static final class Result {
    final long writer;
    long sequence;
    int shard;

    /** Null until the write is committed or refused. */
    @Nullable Status status;

    long number;
    boolean logged;

    private Result(long writer) {
      this.writer = writer;
    }

    /** Lets this write be done afresh, and still none before it. */
    void retract(long sequence) {
      if (sequence == this.sequence) {
        this.sequence--;
        status = Status.FORGOTTEN;
        number = 0;
        logged = false;
      }
    }

    void end(long sequence, Status status, long number) {
      if (sequence == this.sequence) {
        this.status = status;
        this.number = number;
      }
    }
  }

  private static final class Generation {
    final Long2ObjectHashMap<Result> byWriter = new Long2ObjectHashMap<>();
    final List<Result> records = new ArrayList<>();
    long highestSequence;
  }

  /** See {@link #cursor}. */
  public static final class Cursor {
    private final List<Result> first;
    private final List<Result> second;
    private final int size;
    private int next;

    private Cursor(List<Result> first, List<Result> second) {
      this.first = first;
      this.second = second;
      size = first.size() + second.size();
    }

    /** Returns false at the end. A write that is under way is passed over: the log will have it. */
    public boolean step(Visitor visitor) {
      if (next == size) {
        return false;
      }
      Result result = next < first.size() ? first.get(next) : second.get(next - first.size());
      next++;
      if (result.status != null) {
        visitor.onResult(
            result.writer, result.sequence, result.shard, result.status, result.number);
      }
      return true;
    }
  }
}
