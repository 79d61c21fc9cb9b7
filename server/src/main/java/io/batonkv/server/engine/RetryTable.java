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
  private Generation recent = new Generation(2);
  private Generation older = new Generation(1);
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
      Result restored = reserve(writer, known);
      begin(restored, sequence, shard);
      restored.end(sequence, status, number);
      restored.logged = status == Status.OK;
    }
  }

  /** Goes through the present records, a step at a time, while others are added and changed. */
  public Cursor cursor() {
    return new Cursor(older.records, recent.records);
  }

  /** Takes back a shard's results, since the writes that they speak of are being replaced. */
  void retract(int shard) {
    for (Generation generation : List.of(older, recent)) {
      for (Result result : generation.records) {
        if (result.shard == shard && result.sequence > 0 && result.status != Status.FORGOTTEN) {
          result.retract(result.sequence);
        }
      }
    }
  }

  /** Takes what {@link #find} returned for the writer. */
  Verdict judge(@Nullable Result known, long sequence) {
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

  /**
   * Returns the writer's record, in the recent generation. Takes what {@link #find} returned. This
   * is all that needs memory, and it records no write.
   */
  Result reserve(long writer, @Nullable Result known) {
    if (known != null && known.generation == recent.number) {
      return known;
    }
    if (recent.records.size() >= writersPerGeneration) {
      Generation next = new Generation(recent.number + 1);
      forgetUpTo(older.highestSequence);
      older = recent;
      recent = next;
    }
    Result result = known != null ? known : new Result(writer);
    recent.records.add(result);
    recent.byWriter.put(writer, result);
    result.generation = recent.number;
    size = recent.records.size() + older.records.size();
    return result;
  }

  /** Makes this the latest write of a record that has just been reserved, with no outcome yet. */
  void begin(Result result, long sequence, int shard) {
    assert result.generation == recent.number;
    recent.highestSequence = Math.max(recent.highestSequence, sequence);
    result.sequence = sequence;
    result.shard = shard;
    result.status = null;
    result.logged = false;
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

    /** The number of the newest generation that has it. */
    private int generation;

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
    final int number;
    long highestSequence;

    Generation(int number) {
      this.number = number;
    }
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
