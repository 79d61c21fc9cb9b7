package io.batonkv.server.simulation;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Objects.requireNonNullElse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.wire.Hash;
import io.batonkv.protocol.wire.Operation;
import io.batonkv.protocol.wire.Reply;
import io.batonkv.protocol.wire.Request;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.protocol.wire.Status;
import io.batonkv.server.engine.ReplyTarget;
import io.batonkv.server.engine.Store;
import io.batonkv.server.engine.WorkerState;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.Deque;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;

/**
 * A request as a value, to give a store with no link between. Each character is one byte. A write
 * that was not given a writer by {@link #from} is a new write each time that it is sent.
 */
public record SimulatedCommand(
    Operation operation,
    String key,
    String value,
    long argument,
    long ttlMs,
    long writer,
    long sequence) {
  private static final AtomicLong UNNAMED_WRITES = new AtomicLong();

  /** As in a client, a writer is used again once it has its answer, which keeps them few. */
  private static final Deque<Long> IDLE_WRITERS = new ConcurrentLinkedDeque<>();

  /** Its reply. */
  public record Answer(Status status, long number, String value) {}

  public static SimulatedCommand get(String key) {
    return new SimulatedCommand(Operation.GET, key, "", 0, 0, 0, 0);
  }

  public static SimulatedCommand put(String key, String value) {
    return new SimulatedCommand(Operation.PUT, key, value, Request.ANY_VERSION, 0, 0, 0);
  }

  public static SimulatedCommand delete(String key) {
    return new SimulatedCommand(Operation.DELETE, key, "", Request.ANY_VERSION, 0, 0, 0);
  }

  public static SimulatedCommand increment(String key, long delta) {
    return new SimulatedCommand(Operation.INCREMENT, key, "", delta, 0, 0, 0);
  }

  public SimulatedCommand ifVersion(long version) {
    return new SimulatedCommand(operation, key, value, version, ttlMs, writer, sequence);
  }

  public SimulatedCommand expiringIn(long ms) {
    return new SimulatedCommand(operation, key, value, argument, ms, writer, sequence);
  }

  public SimulatedCommand from(long writer, long sequence) {
    return new SimulatedCommand(operation, key, value, argument, ttlMs, writer, sequence);
  }

  public long keyHash() {
    ByteBuffer bytes = ByteBuffer.wrap(key.getBytes(ISO_8859_1)).order(LITTLE_ENDIAN);
    return Hash.ofKey(bytes, 0, key.length());
  }

  public int ownerAmong(int workers) {
    return WorkerState.ownerOf(Shards.of(keyHash()), workers);
  }

  public ByteBuffer encode() {
    return encode(ClusterMap.FIRST_VERSION);
  }

  private ByteBuffer encode(long mapVersion) {
    int size =
        Request.size(key.length(), value.length())
            + (operation.isWrite() ? Request.SEQUENCE_BYTES : 0);
    ByteBuffer out = ByteBuffer.allocate(size).order(LITTLE_ENDIAN);
    int at = Request.putHeader(out, 0, operation, (byte) 0, key.length(), argument, ttlMs);
    if (operation.isWrite()) {
      at = Request.putSequence(out, at, writer, sequence, mapVersion);
    }
    return out.put(at, (key + value).getBytes(ISO_8859_1));
  }

  /** The store must have room. The answer comes during the call, or from a later pass. */
  public void execute(Store store, Consumer<Answer> onAnswer) {
    execute(store, ClusterMap.FIRST_VERSION, onAnswer);
  }

  /** As routed by this version of the map, which only a write says. */
  public void execute(Store store, long mapVersion, Consumer<Answer> onAnswer) {
    assertTrue(offer(store, mapVersion, onAnswer));
  }

  /** Returns false, with no answer to come, if the store wants the command to wait. */
  public boolean offer(Store store, Consumer<Answer> onAnswer) {
    return offer(store, ClusterMap.FIRST_VERSION, onAnswer);
  }

  private boolean offer(Store store, long mapVersion, Consumer<Answer> onAnswer) {
    if (operation.isWrite() && writer == 0) {
      long sequence = UNNAMED_WRITES.incrementAndGet();
      long lent = requireNonNullElse(IDLE_WRITERS.pollFirst(), -sequence);
      return from(lent, sequence)
          .offer(store, mapVersion, onAnswer.andThen(answer -> IDLE_WRITERS.addFirst(lent)));
    }
    ByteBuffer bytes = encode(mapVersion);
    Target target = new Target(onAnswer);
    try {
      boolean taken =
          store.execute(new Request().wrap(bytes, 0, bytes.capacity()), keyHash(), target);
      if (target.reply != null) {
        onAnswer.accept(decode(target.reply, 0, target.reply.capacity()));
      }
      return taken;
    } catch (ProtocolException e) {
      throw new AssertionError(e);
    }
  }

  public static Answer decode(ByteBuffer reply, int offset, int length) throws ProtocolException {
    Status status = Reply.status(reply, offset, length);
    int expiryBytes = status == Status.EXPIRING ? Reply.EXPIRY_BYTES : 0;
    return new Answer(
        status == Status.EXPIRING ? Status.OK : status,
        Reply.number(reply, offset),
        Value.text(reply, offset + Reply.HEADER_BYTES, length - Reply.HEADER_BYTES - expiryBytes));
  }

  @Override
  public String toString() {
    return "%s %.20s (%d B, argument %d, writer %d, sequence %d)"
        .formatted(operation, key, value.length(), argument, writer, sequence);
  }

  /** Tells of a reply that comes later. */
  public static final class Target implements ReplyTarget {
    private final Consumer<Answer> onAnswer;
    private ByteBuffer reply;

    public Target(Consumer<Answer> onAnswer) {
      this.onAnswer = onAnswer;
    }

    @Override
    public int begin(int bytes) {
      reply = ByteBuffer.allocate(bytes).order(LITTLE_ENDIAN);
      return 0;
    }

    @Override
    public ByteBuffer buffer() {
      return reply;
    }

    @Override
    public boolean admits(int bytes) {
      return true;
    }

    @Override
    public long postpone() {
      return 0;
    }

    @Override
    public void replyLater(long ticket, Status status, long number) {
      onAnswer.accept(new Answer(status, number, ""));
    }
  }
}
