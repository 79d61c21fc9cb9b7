package io.batonkv.client.internal;

import io.batonkv.protocol.wire.Status;
import io.batonkv.transport.link.Loop;
import io.batonkv.transport.rpc.PendingCalls;
import java.nio.ByteBuffer;
import java.util.function.Consumer;
import java.util.function.Predicate;

/** A session's unfinished calls, whichever link has them, and the ways in which one ends. */
final class CallTable {
  final PendingCalls<Call> pending;
  final WriterIds writers;
  final KeyOrder order;
  final SessionCounters counters = new SessionCounters();

  CallTable(Loop loop, SessionIdentity identity, Consumer<Call> onDeadline, Consumer<Call> onTurn) {
    pending = new PendingCalls<>(loop, onDeadline);
    writers = new WriterIds(identity);
    order = new KeyOrder(loop, onTurn);
  }

  /** Ends a call with what its shard's primary said, and the reads that share its answer. */
  void answer(
      Call call,
      Status status,
      long number,
      long expiresAtMs,
      ByteBuffer buffer,
      int offset,
      int length) {
    boolean oneSided = call.wasOneSided();
    for (Call each = call; each != null; ) {
      Call sharer = order.remove(each, status == Status.OK);
      remove(each);
      counters.gets += each.isGet() ? 1 : 0;
      counters.oneSidedGets += oneSided ? 1 : 0;
      finish(each, status, number, expiresAtMs, buffer, offset, length);
      each = sharer;
    }
  }

  private static void finish(
      Call call,
      Status status,
      long number,
      long expiresAtMs,
      ByteBuffer buffer,
      int offset,
      int length) {
    switch (status) {
      case FULL -> call.fail(CallFailure.full(number));
      case NO_ROOM_FOR_INDEX ->
          call.fail(
              new CallFailure(
                  CallFailure.Kind.FULL,
                  "the primary of shard "
                      + call.shard
                      + " is too full to build its index for ranges, which needs about "
                      + number
                      + " bytes; delete keys or raise --max-data"));
      case NOT_A_NUMBER -> call.fail(CallFailure.NOT_A_NUMBER);
      case DENIED -> call.fail(CallFailure.DENIED);
      case OVERFLOW -> call.fail(CallFailure.OVERFLOW);
      default -> call.succeed(status, number, expiresAtMs, buffer, offset, length);
    }
  }

  /** Ends a call that has no answer. Whatever the cause, a write in doubt may have taken effect. */
  void fail(Call call, CallFailure.Kind kind, String why) {
    CallFailure failure =
        call.sends > 0 ? CallFailure.outcomeUnknown(why) : new CallFailure(kind, why);
    order.remove(call, /* succeeded= */ false);
    remove(call);
    call.fail(failure);
  }

  /** No link may still have any of them. */
  void failAll(Predicate<Call> which, CallFailure.Kind kind, String why) {
    for (Call call : pending.toList()) {
      // An earlier listener may have ended it.
      if (call.id() > 0 && which.test(call)) {
        fail(call, kind, why);
      }
    }
  }

  private void remove(Call call) {
    if (call.id() > 0) {
      pending.remove(call);
    }
    writers.release(call);
    call.peer = null;
  }
}
