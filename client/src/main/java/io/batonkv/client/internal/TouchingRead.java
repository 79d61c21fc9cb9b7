package io.batonkv.client.internal;

import io.batonkv.protocol.wire.Operation;
import io.batonkv.protocol.wire.Request;
import io.batonkv.protocol.wire.Status;
import java.nio.ByteBuffer;

/**
 * A {@code getAndExpire}: a GET, and then an EXPIRE of the version that it saw, at which it takes
 * effect. So the value comes one-sided where it can, and a retry of the write needs no value. If a
 * writer comes between the two, it reserves the key and begins again.
 *
 * <p>As with {@link Striping}, the whole call is out of the call table while its parts run.
 */
final class TouchingRead implements Call.Listener {
  private static final long RESERVATION_MS = 200;

  private final Session session;
  private final Call whole;
  private final Call part = new Call(this);
  private final long ticket;
  private ByteBuffer value = ByteBuffer.allocate(0);
  private boolean reserved;

  /** No link may have the call. */
  static void start(Session session, Call whole) {
    session.callTable.pending.remove(whole);
    new TouchingRead(session, whole).send(Operation.GET, 0, 0);
  }

  private TouchingRead(Session session, Call whole) {
    this.session = session;
    this.whole = whole;
    ticket = session.ticket();
    part.key(whole.copyKey());
  }

  @Override
  public void onDone(Call done) {
    CallFailure failure = part.failure();
    if (failure != null) {
      session.callTable.fail(whole, failure.kind(), failure.message());
    } else if (part.operation == Operation.RESERVE) {
      reserved = true;
      send(Operation.GET, 0, 0);
    } else if (part.isGet() && part.found()) {
      keepValueAndTouch();
    } else if (part.isAbsent() || part.found()) {
      session.callTable.answer(
          whole,
          part.found() ? Status.OK : Status.ABSENT,
          part.version(),
          0,
          value,
          0,
          value.capacity());
    } else {
      send(Operation.RESERVE, ticket, RESERVATION_MS);
    }
  }

  private void keepValueAndTouch() {
    try {
      value =
          ByteBuffer.allocate(part.valueLength())
              .put(0, part.valueBuffer(), part.valueOffset(), part.valueLength());
    } catch (OutOfMemoryError e) {
      session.callTable.fail(
          whole, CallFailure.Kind.UNAVAILABLE, "there is no memory for the value");
      return;
    }
    send(Operation.EXPIRE, part.version(), whole.ttlMs);
  }

  private void send(Operation operation, long argument, long ttlMs) {
    part.prepare(operation, argument, ttlMs);
    part.flags = reserved && operation.isWrite() ? Request.WAITED : 0;
    session.submit(part, whole.deadlineNs);
  }
}
