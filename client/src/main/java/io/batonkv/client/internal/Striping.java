package io.batonkv.client.internal;

import io.batonkv.protocol.wire.Item;
import io.batonkv.protocol.wire.Operation;
import io.batonkv.protocol.wire.Request;
import io.batonkv.protocol.wire.Status;
import io.batonkv.protocol.wire.Stripe;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One large value on its way over several rails. Each stripe is a call of its own, with the whole
 * call's deadline, which the session retries like any other. The whole call is out of the call
 * table until the last of them has ended.
 *
 * <p>A GET asks for stripes of one version, so it cannot mix two values. A PUT's stripes change
 * nothing; the write is one small request afterwards. Whatever goes wrong, the call then goes
 * whole.
 */
final class Striping implements Call.Listener {
  private final Session session;
  private final Call whole;
  private final int valueBytes;

  /** A GET's version, or the name of a PUT's stage. */
  private final long argument;

  /** The expiry of the version that a GET fetches. */
  private final long expiresAtMs;

  /** Where a GET's value is put together. Not taken before a stripe comes: many GETs may wait. */
  private @Nullable ByteBuffer value;

  private int unfinished;
  private boolean intact = true;
  private @Nullable CallFailure failure;

  /** No link may have the call. */
  static void get(
      Session session,
      Call call,
      RailLinks railLinks,
      long version,
      long expiresAtMs,
      int valueBytes) {
    new Striping(session, call, valueBytes, version, expiresAtMs).start(railLinks);
  }

  static void put(Session session, Call call, RailLinks railLinks) {
    call.stage = session.callTable.writers.newName();
    new Striping(session, call, call.request.valueLength(), call.stage, 0).start(railLinks);
  }

  private Striping(Session session, Call whole, int valueBytes, long argument, long expiresAtMs) {
    this.session = session;
    this.whole = whole;
    this.valueBytes = valueBytes;
    this.argument = argument;
    this.expiresAtMs = expiresAtMs;
  }

  @Override
  public void onDone(Call part) {
    long stripe = part.ttlMs;
    if (part.failure() != null) {
      failure = part.failure();
    } else if (intact) {
      intact =
          whole.isGet() && part.found() && part.valueLength() == Stripe.bytes(stripe) && keep(part);
    }
    if (--unfinished == 0) {
      finish();
    }
  }

  private boolean keep(Call part) {
    try {
      ByteBuffer to = value != null ? value : session.view.loop.buffers().take(valueBytes);
      value =
          to.put(
              Stripe.offset(part.ttlMs),
              part.valueBuffer(),
              part.valueOffset(),
              part.valueLength());
      return true;
    } catch (OutOfMemoryError e) {
      return false;
    }
  }

  private void start(RailLinks railLinks) {

    int units = Stripe.unitsIn(valueBytes);
    int rounds = (valueBytes - 1) / railLinks.stripeBytes() / railLinks.rails() + 1;
    int count = Math.min(units, rounds * railLinks.rails());
    List<Call> parts = new ArrayList<>(count);
    for (int i = 0; i < count; i++) {
      int first = units * i / count;
      parts.add(part(Stripe.of(first, units * (i + 1) / count - first, valueBytes)));
    }
    session.callTable.pending.remove(whole);
    whole.peer = null;
    whole.striped = true;
    // One at a time, so that if memory runs out here, closing the session still ends the whole.
    for (Call part : parts) {
      unfinished++;
      session.submit(part, whole.deadlineNs);
    }
  }

  private Call part(long stripe) {
    Item request = whole.request;
    Call part =
        new Call(this)
            .prepare(whole.isGet() ? Operation.GET_STRIPE : Operation.STAGE, argument, stripe)
            .key(request.keyBuffer().slice(request.keyOffset(), request.keyLength()));
    if (!whole.isGet()) {
      part.request.value(
          request.valueBuffer(),
          request.valueOffset() + Stripe.offset(stripe),
          Stripe.bytes(stripe));
    } else {
      part.flags = Request.LARGE_REPLY;
    }
    return part;
  }

  private void finish() {
    if (failure != null) {
      session.callTable.fail(whole, failure.kind(), failure.message());
    } else if (value != null && intact) {
      session.callTable.answer(whole, Status.OK, argument, expiresAtMs, value, 0, valueBytes);
    } else {
      session.resume(whole);
    }
    if (value != null) {
      session.view.loop.buffers().release(value);
    }
  }
}
