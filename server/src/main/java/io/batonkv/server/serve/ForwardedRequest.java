package io.batonkv.server.serve;

import static java.util.Objects.requireNonNull;

import io.batonkv.protocol.wire.Status;
import io.batonkv.server.engine.ReplyTarget;
import java.nio.ByteBuffer;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * A request on its way to the worker that owns its key, and then its reply on the way back.
 * Whichever worker holds it has the only use of it, and the bytes are borrowed from that worker's
 * pool.
 */
final class ForwardedRequest implements ReplyTarget {
  /** The largest reply to a request that has not said that it admits any. */
  static final int SMALL_REPLY_BYTES = 64 << 10;

  /** Who takes the reply, on the worker of origin. */
  interface Requester {
    void onForwardDone(ForwardedRequest forwarded);

    /** Any thread may ask. The answer must be given on the worker of origin. */
    default Parked park(long id) {
      throw new UnsupportedOperationException("only a connection carries a watch");
    }
  }

  final Worker origin;
  final WaitQueue.Place place = new WaitQueue.Place(this::runAgain);
  @Nullable Requester requester;
  long id;
  long keyHash;
  int requestBytes;
  int maxReplyBytes;

  // For the meter of the worker that carries it out, and what that has measured.
  String client = "";
  long arrivedNs;
  long workNs;

  /** What it holds of the pool for a large request, until that is answered. */
  long pooledBytes;

  /** The longest reply that its link has reserved space for. */
  int promisedBytes;

  /** Set if the reply would be longer. The request then goes back unanswered. */
  int wantedBytes;

  /** Set if the reply only says that the true one would be past {@link #maxReplyBytes}. */
  boolean tooLarge;

  /** Set if there was no memory for the reply. */
  @Nullable OutOfMemoryError noMemory;

  boolean mayWait;

  /** Set while the store owes the reply. */
  boolean postponed;

  /** Set if it goes back with no reply, since that will come by itself. */
  boolean parked;

  private Worker holder;
  private ByteBuffer bytes = ByteBuffer.allocate(0);
  private int length;

  ForwardedRequest(Worker origin) {
    this.origin = origin;
    holder = origin;
  }

  void arriveAt(Worker holder) {
    this.holder = holder;
  }

  int length() {
    return length;
  }

  /** Replaces the bytes. The old ones are the caller's to release. */
  @Override
  public int begin(int length) {
    bytes = holder.buffers().take(length);
    this.length = length;
    return 0;
  }

  @Override
  public ByteBuffer buffer() {
    return bytes;
  }

  @Override
  public boolean admits(int replyBytes) {
    tooLarge = replyBytes > maxReplyBytes;
    return !tooLarge;
  }

  @Override
  public boolean hasRoomFor(int replyBytes) {
    wantedBytes = replyBytes > promisedBytes ? replyBytes : 0;
    return wantedBytes == 0;
  }

  @Override
  public boolean mayWait() {
    return mayWait;
  }

  @Override
  public long postpone() {
    postponed = true;
    return id;
  }

  @Override
  public void replyLater(long ticket, Status status, long number) {
    reply(status, number, 0);
    holder.pass(this, origin);
  }

  @Override
  public Parked park() {
    Parked atOrigin = requireNonNull(requester).park(id);
    Executor thread = origin.limits().thread();
    begin(0);
    parked = true;
    return (number, page, length) -> thread.execute(() -> atOrigin.answer(number, page, length));
  }

  /** Releases the buffer and the requester, so that this object can be used again. */
  void clear(ByteBuffer empty) {
    holder.buffers().release(bytes);
    bytes = empty;
    requester = null;
    noMemory = null;
    postponed = false;
    parked = false;
    tooLarge = false;
    wantedBytes = 0;
  }

  private void runAgain() {
    holder.run(this);
  }
}
