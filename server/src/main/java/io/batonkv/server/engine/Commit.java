package io.batonkv.server.engine;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.batonkv.protocol.wire.KeyAccess;
import io.batonkv.protocol.wire.Request;
import io.batonkv.protocol.wire.Status;
import io.batonkv.server.log.TransactionRecord;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One attempt to commit a transaction, at its {@link Coordinator}. */
final class Commit {
  enum Phase {
    PREPARING,
    VALIDATING,
    /** Its decision is in the pipeline. */
    DECIDING,
    ENDED
  }

  /** What the transaction did in one shard. */
  record Part(int shard, ByteBuffer accesses, boolean writes, boolean onlyReadsSome) {}

  /** Its number in its home shard, which no other attempt has. */
  final long id;

  /** Of the home shard. Another epoch's primary may have said that it will never commit. */
  final long epoch;

  final long writer;
  final long sequence;
  final long ticket;
  final long deadlineNs;
  final int bytes;

  /** See {@link ShardMessage#charge}. */
  final int charge;

  final Part home;
  final List<Part> others = new ArrayList<>();

  /** Those that the other shards have logged. */
  final List<TransactionRecord.IntentName> intents = new ArrayList<>();

  /** The home shard's, if it has one. */
  TransactionRecord.@Nullable IntentName homeIntent;

  /** One for each copy of the request that has come. */
  final List<Answer> clients = new ArrayList<>(1);

  Phase phase = Phase.PREPARING;

  /** The shards that have yet to answer in this phase. */
  final BitSet awaited = new BitSet(0);

  /** Copies the request. */
  Commit(Request request, int homeShard, long id, long epoch, long deadlineNs) {
    this.id = id;
    this.epoch = epoch;
    this.deadlineNs = deadlineNs;
    writer = request.writer();
    sequence = request.sequence();
    ticket = request.argument();
    bytes = request.valueLength();
    ByteBuffer all =
        ByteBuffer.allocate(bytes)
            .order(LITTLE_ENDIAN)
            .put(0, request.buffer(), request.valueOffset(), bytes);
    Part found = null;
    long puts = 0;
    KeyAccess access = new KeyAccess(all);
    for (boolean more = access.next(); more; ) {
      int shard = access.shard();
      int start = access.start();
      boolean writes = false;
      boolean reads = false;
      for (; more && access.shard() == shard; more = access.next()) {
        writes |= access.isWrite();
        puts +=
            access.kind() == KeyAccess.Kind.PUT
                ? Capacity.charge(access.keyLength(), access.valueLength())
                : 0;
        reads |= !access.isWrite();
      }
      ByteBuffer accesses =
          all.slice(start, (more ? access.start() : bytes) - start).order(LITTLE_ENDIAN);
      Part part = new Part(shard, accesses, writes, reads);
      if (shard == homeShard) {
        found = part;
      } else {
        others.add(part);
      }
    }
    charge = Math.toIntExact(puts);
    home = found != null ? found : new Part(homeShard, all.slice(0, 0), false, false);
  }

  boolean isUndecided() {
    return phase == Phase.PREPARING || phase == Phase.VALIDATING;
  }

  void reply(Status status, long number) {
    clients.forEach(client -> client.accept(status, number));
  }

  /**
   * Whether it has read a key outside its home shard that it does not write, and so does not lock.
   */
  boolean needsValidation() {
    for (Part part : others) {
      if (part.onlyReadsSome) {
        return true;
      }
    }
    return false;
  }

  ShardMessage message(ShardMessage.Kind kind, Part part) {
    return new ShardMessage(kind, part.shard, home.shard, id, ticket, charge, part.accesses);
  }
}
