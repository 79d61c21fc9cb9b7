package io.batonkv.server.store;

import io.batonkv.client.internal.region.Item;
import io.batonkv.client.internal.wire.Operation;
import io.batonkv.client.internal.wire.Request;
import io.batonkv.client.internal.wire.Shards;
import io.batonkv.client.internal.wire.Status;
import io.batonkv.server.log.Change;
import io.batonkv.server.log.Log;
import java.nio.ByteBuffer;

/** Decides each write against the {@link Latest} state of its key, and hands it to the pipeline. */
final class Decider {
  private static final ByteBuffer EMPTY = ByteBuffer.allocate(0);

  private final Contents contents;
  private final Results results;
  private final Entries entries;
  private final Pipeline pipeline;
  private final Log log;
  private final Capacity capacity;
  private final Tally tally;
  private final Latest latest;
  private final Decimal counter = new Decimal();
  private final Item item = new Item();

  Decider(
      Contents contents,
      Entries entries,
      Pipeline pipeline,
      Log log,
      Capacity capacity,
      Tally tally) {
    this.contents = contents;
    this.entries = entries;
    this.pipeline = pipeline;
    this.log = log;
    this.capacity = capacity;
    this.tally = tally;
    results = contents.results();
    latest = new Latest(contents, pipeline);
  }

  void write(Request request, long keyHash, ReplyTarget target) {
    long writer = request.writer();
    long sequence = writer == 0 ? 0 : request.sequence();
    Results.Verdict verdict = writer == 0 ? Results.Verdict.NEW : results.judge(writer, sequence);
    if (verdict == Results.Verdict.FORGOTTEN) {
      target.reply(Status.FORGOTTEN, results.forgotten(), 0);
      return;
    }
    ByteBuffer room =
        pipeline.roomFor(request.keyLength(), Math.max(request.valueLength(), Decimal.MAX_BYTES));
    try {
      Write write;
      if (verdict == Results.Verdict.REPEAT) {
        tally.add(Tally.Event.WRITES_REPEATED);
        write = pipeline.add();
        write.kind = Write.Kind.REPEAT;
        write.result = results.find(writer);
      } else {
        expire(request.buffer(), request.keyOffset(), request.keyLength(), keyHash);
        write = decide(request, keyHash, room);
        append(write, writer, sequence);
        write.result = writer == 0 ? null : results.begin(writer, sequence, Shards.of(keyHash));
      }
      if (write.bytes == null) {
        pipeline.giveBack(room);
      }
      write.sequence = sequence;
      replyTo(write, target);
    } catch (OutOfMemoryError e) {
      throw halfMade(e);
    }
  }

  /**
   * Says that a key whose entry has expired is absent, but only once the log says so too. Then no
   * reader and no later node can see the entry again, whatever their clocks say.
   */
  void reportExpired(Request request, long keyHash, ReplyTarget target) {
    expire(request.buffer(), request.keyOffset(), request.keyLength(), keyHash);
    Write write = unchanged(Status.ABSENT, 0);
    write.kind = Write.Kind.READ;
    replyTo(write, target);
  }

  /** Selects a key, after deleting its entry if that has expired. */
  void expire(ByteBuffer key, int offset, int length, long keyHash) {
    latest.select(item.key(key, offset, length), keyHash);
    if (entries.hasExpired(latest.expiresAtMs())) {
      ByteBuffer room = pipeline.roomFor(length, 0);
      try {
        append(delete(keyHash, room), 0, 0);
      } catch (OutOfMemoryError e) {
        throw halfMade(e);
      }
      tally.add(Tally.Event.ENTRIES_EXPIRED);
      latest.select(item, keyHash);
    }
  }

  private Write decide(Request request, long keyHash, ByteBuffer room) {
    if (request.operation() == Operation.INCREMENT) {
      return increment(request.argument(), keyHash, room);
    }
    boolean delete = request.operation() == Operation.DELETE;
    if (delete && !latest.isPresent()) {
      return unchanged(Status.ABSENT, 0);
    }
    if (request.argument() != Request.ANY_VERSION && request.argument() != latest.version()) {
      return unchanged(Status.CONFLICT, 0);
    }
    if (delete) {
      return delete(keyHash, room);
    }
    long version = contents.nextVersion();
    item.value(request.buffer(), request.valueOffset(), request.valueLength())
        .stamp(version, request.ttlMs() == 0 ? 0 : entries.nowMs() + 1 + request.ttlMs());
    return put(keyHash, version, room);
  }

  private Write increment(long delta, long keyHash, ByteBuffer room) {
    if (latest.isPresent() && !latest.readInto(counter)) {
      return unchanged(Status.NOT_A_NUMBER, 0);
    }
    long sum;
    try {
      sum = Math.addExact(latest.isPresent() ? counter.value() : 0, delta);
    } catch (ArithmeticException e) {
      return unchanged(Status.OVERFLOW, 0);
    }
    int start = counter.format(sum);
    item.value(counter.digits(), start, Decimal.MAX_BYTES - start)
        .stamp(contents.nextVersion(), latest.expiresAtMs());
    return put(keyHash, sum, room);
  }

  private Write put(long keyHash, long number, ByteBuffer room) {
    long growth = Capacity.charge(item.keyLength(), item.valueLength()) - latest.charge();
    if (!capacity.tryAdd(growth)) {
      return unchanged(Status.FULL, capacity.maxBytes());
    }
    // Asked second, so that the disk is judged with the new entry counted among the live ones.
    if (!log.hasRoomFor(Change.bytesFor(item.keyLength(), item.valueLength()))) {
      capacity.add(-growth);
      return unchanged(Status.FULL, Store.DISK_IS_FULL);
    }
    return ending(pipeline.add(room, false, item, keyHash, growth), Status.OK, number);
  }

  private Write delete(long keyHash, ByteBuffer room) {
    item.value(EMPTY, 0, 0).stamp(0, 0);
    long growth = -latest.charge();
    capacity.add(growth);
    return ending(pipeline.add(room, true, item, keyHash, growth), Status.OK, 0);
  }

  private Write unchanged(Status status, long number) {
    return ending(pipeline.add(), status, number);
  }

  private void append(Write write, long writer, long sequence) {
    if (write.bytes != null) {
      write.change.origin(writer, sequence, write.number);
      pipeline.append(write);
    }
  }

  /** A link survives running out of memory, but a worker must not go on from half a write. */
  private static IllegalStateException halfMade(OutOfMemoryError cause) {
    return new IllegalStateException("the heap ran out in mid-write; raise the JVM's -Xmx", cause);
  }

  private static Write ending(Write write, Status status, long number) {
    write.kind = Write.Kind.WRITE;
    write.status = status;
    write.number = number;
    return write;
  }

  private static void replyTo(Write write, ReplyTarget target) {
    write.target = target;
    write.ticket = target.postpone();
  }
}
