package io.batonkv.client.internal;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.batonkv.protocol.wire.Item;
import io.batonkv.protocol.wire.Limits;
import io.batonkv.protocol.wire.Operation;
import io.batonkv.protocol.wire.Request;
import io.batonkv.protocol.wire.ShardSet;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.protocol.wire.Status;
import io.batonkv.transport.rpc.PendingCalls;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * One operation and its result. It can be set up again once its listener has been called, even from
 * within the listener, so a caller in steady state allocates nothing.
 *
 * <p>The key is copied. The value is not, unless {@link #copyValue} is called: it must stay as it
 * is until the call is done. Neither buffer's position is moved, and the sizes must be within
 * {@link Limits}.
 */
public final class Call extends PendingCalls.Entry {
  static final long NO_CALLER = 0;

  private static final ByteBuffer EMPTY = ByteBuffer.allocate(0);

  /** Told on the session's loop that a call has ended. */
  public interface Listener {
    void onDone(Call call);
  }

  /** What the call does next, or is waiting for. */
  enum Step {
    BUCKET,
    RECORD,
    RPC
  }

  private final Listener listener;
  private ByteBuffer keyCopy = EMPTY;

  final Item request = new Item();
  Operation operation = Operation.GET;
  byte flags;
  long argument;
  long ttlMs;

  /** An EXPIRE that also fetches the value, by way of a {@link TouchingRead}. */
  boolean fetchesValue;

  Step step = Step.RPC;

  /** Null while it pauses before another try. */
  @Nullable NodeConnection peer;

  /** The link that has it queued or posted. */
  @Nullable NodeLink link;

  /** Whether it is in flight on that link. */
  boolean posted;

  /** Whether it was posted there in a datagram. */
  boolean inDatagram;

  /** Set once a datagram has not served, for as long as it is on that link. */
  boolean needsConnection;

  // Of its copies in datagrams.
  long firstSentAtNs;
  long resendAtNs;

  /** Why a node last would not take it. */
  @Nullable Status turnedAway;

  /** The shard that {@link Status#UNPREPARED} named. */
  int unpreparedShard;

  long pauseNs;
  long retryAtNs;
  int shard;
  long keyHash;
  long place;
  int placeBytes;

  /** Of the bucket that it READs, by the layout that it went by. */
  long seed;

  int failedReads;

  /** How much the link had heard from the node when this began. */
  long heardBefore;

  /** When it came to that link. */
  long linkedAtNs;

  /** A write's place among the {@link WriterIds}. */
  int slot = WriterIds.NO_SLOT;

  long sequence;

  /** The copies sent with that sequence that may have taken effect, or may yet. */
  int sends;

  long deadlineNs;

  /** Set once it has been striped, which is not tried twice. */
  boolean striped;

  /** The name under which a PUT's value has been staged, until that is used; otherwise 0. */
  long stage;

  /** Whose calls it is ordered with, in the {@link KeyOrder}. */
  long caller = NO_CALLER;

  /** Whether it waits there for its turn. */
  boolean held;

  // Its place among its caller's unfinished calls on its key.
  @Nullable KeyQueue queue;
  @Nullable Call ahead;
  @Nullable Call behind;
  long position;

  /** How many of its caller's queues a held scan waits for. */
  int queuesAwaited;

  private @Nullable CallFailure failure;
  private Status status = Status.OK;
  private long number;
  private long expiresAtMs;
  private ByteBuffer valueBuffer = EMPTY;
  private int valueOffset;
  private int valueLength;

  public Call(Listener listener) {
    this.listener = listener;
  }

  public Call get(ByteBuffer key) {
    return prepare(Operation.GET, 0, 0).key(key);
  }

  /** {@code ttlMs} is zero for an entry that does not expire. */
  public Call put(ByteBuffer key, ByteBuffer value, long ttlMs) {
    return prepare(Operation.PUT, Request.ANY_VERSION, ttlMs).key(key).value(value);
  }

  /** Begins any operation; {@link Operation} says what the argument means. */
  public Call prepare(Operation operation, long argument, long ttlMs) {
    this.operation = operation;
    this.argument = argument;
    this.ttlMs = ttlMs;
    caller = NO_CALLER;
    fetchesValue = false;
    flags = operation.readsShards() ? Request.LARGE_REPLY : 0;
    return value(EMPTY);
  }

  /** Gets a value and sets its time to live, in one step. */
  public Call getAndExpire(long ttlMs) {
    prepare(Operation.EXPIRE, Request.ANY_VERSION, ttlMs);
    fetchesValue = true;
    return this;
  }

  /** Adds one of the flags of a {@link Request}. */
  public Call flag(byte flag) {
    flags |= flag;
    return this;
  }

  public Call key(ByteBuffer key) {
    keyRoom(key.remaining()).put(0, key, key.position(), key.remaining());
    return this;
  }

  public Call key(byte[] key) {
    keyRoom(key.length).put(0, key);
    return this;
  }

  public Call value(ByteBuffer value) {
    request.value(value, value.position(), value.remaining());
    return this;
  }

  /** Takes a copy of the value, so that the original may change. */
  public void copyValue() {
    int length = request.valueLength();
    if (length > 0) {
      value(
          ByteBuffer.allocate(length).put(0, request.valueBuffer(), request.valueOffset(), length));
    }
  }

  /**
   * Has it take effect after the calls on its key that were submitted earlier with the same {@code
   * caller}, a positive number. A scan, range or commit starts after all of that caller's earlier
   * calls, and must not be set up again.
   */
  public Call orderWith(long caller) {
    this.caller = caller;
    return this;
  }

  public byte[] copyKey() {
    byte[] key = new byte[request.keyLength()];
    keyCopy.get(0, key);
    return key;
  }

  public long hashKey() {
    return request.keyHash();
  }

  public boolean isGet() {
    return operation == Operation.GET;
  }

  /** Whether the answer to a GET came from the region. */
  public boolean wasOneSided() {
    return isGet() && step != Step.RPC;
  }

  /** Null if the call has an answer, which the methods below then give. */
  public @Nullable CallFailure failure() {
    return failure;
  }

  /** False if the key was absent, or a condition did not hold. */
  public boolean found() {
    return status == Status.OK;
  }

  boolean isAbsent() {
    return status == Status.ABSENT;
  }

  /** The version that a GET saw or a PUT made, or the stamp of a key that a GET found absent. */
  public long version() {
    return number;
  }

  /** The expiry of the entry that a GET saw, or 0 if it has none. */
  public long expiresAtMs() {
    return expiresAtMs;
  }

  /** An increment's sum, or a scan's next position. */
  public long number() {
    return number;
  }

  /** Holds the value, only until the listener returns. */
  public ByteBuffer valueBuffer() {
    return valueBuffer;
  }

  public int valueOffset() {
    return valueOffset;
  }

  public int valueLength() {
    return valueLength;
  }

  /** The value, to keep. */
  public byte[] copyAnswer() {
    byte[] value = new byte[valueLength];
    valueBuffer.get(valueOffset, value);
    return value;
  }

  /** Drops its references to the request's value and the answer's, which may be large. */
  public void forgetValue() {
    valueBuffer = EMPTY;
    value(EMPTY);
  }

  /** Ends a call that no session holds. */
  public void fail(CallFailure failure) {
    this.failure = failure;
    finish(Status.ABSENT, 0, EMPTY, 0, 0);
  }

  void begin() {
    keyHash = request.keyHash();
    shard =
        operation.readsShards()
            ? ShardSet.lowest(request.valueBuffer(), request.valueOffset())
            : Shards.of(keyHash);
    sends = 0;
    pauseNs = 0;
    turnedAway = null;
    striped = false;
    stage = 0;
  }

  /** Whether it is a write that may be sent before the one ahead of it on its key has ended. */
  boolean isPipelined() {
    return operation.isWrite() && !fetchesValue;
  }

  /** Whether it is large, and so better on the idlest rail than on its client's own. */
  boolean takesAnyRail() {
    return striped || operation.isStripe();
  }

  void succeed(
      Status status, long number, long expiresAtMs, ByteBuffer buffer, int offset, int length) {
    failure = null;
    this.expiresAtMs = expiresAtMs;
    finish(status, number, buffer, offset, length);
  }

  private void finish(Status status, long number, ByteBuffer buffer, int offset, int length) {
    this.status = status;
    this.number = number;
    valueBuffer = buffer;
    valueOffset = offset;
    valueLength = length;
    value(EMPTY);
    listener.onDone(this);
  }

  private ByteBuffer keyRoom(int length) {
    if (keyCopy.capacity() < length) {
      keyCopy = ByteBuffer.allocate(Math.max(length, 2 * keyCopy.capacity())).order(LITTLE_ENDIAN);
    }
    request.key(keyCopy, 0, length);
    return keyCopy;
  }
}
