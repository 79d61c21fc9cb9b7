package io.batonkv.server.ops;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.batonkv.client.internal.Call;
import io.batonkv.protocol.wire.LeaseGrant;
import io.batonkv.protocol.wire.Operation;
import java.io.IOException;
import java.net.ProtocolException;

/** The clock that judges expiry, which this machine's need not agree with. It errs to the past. */
record NodeClock(long readMs, long receivedAtNs) {
  static NodeClock ask(BackupSession caller) throws IOException {
    return caller.await(
        caller.start(
            call -> call.prepare(Operation.LEASE, 0, 0).key(new byte[0]), NodeClock::read));
  }

  long nowMs() {
    return readMs + NANOSECONDS.toMillis(System.nanoTime() - receivedAtNs);
  }

  private static NodeClock read(Call call) throws ProtocolException {
    if (call.valueLength() != LeaseGrant.BYTES) {
      throw new ProtocolException("a lease of " + call.valueLength() + " bytes");
    }
    return new NodeClock(
        LeaseGrant.nodeClockMs(call.valueBuffer(), call.valueOffset()), System.nanoTime());
  }
}
