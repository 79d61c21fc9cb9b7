package io.batonkv.client.internal;

import io.batonkv.protocol.wire.Item;
import io.batonkv.protocol.wire.Operation;
import io.batonkv.protocol.wire.RailAdvice;
import io.batonkv.protocol.wire.ReadReport;
import io.batonkv.protocol.wire.Request;
import io.batonkv.transport.rpc.Channel;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** Writes one link's requests into its channel. */
final class RequestWriter {
  // No call has these ids.
  static final long LEASE_ID = 0;
  static final long MAP_ID = 1;
  static final long RAILS_ID = 2;

  private final Session session;
  private final Channel channel;

  RequestWriter(Session session, Channel channel) {
    this.session = session;
    this.channel = channel;
  }

  void askForLease(long layoutVersion, ReadTally reads) {
    int samples = reads.samples();
    int at = channel.frame(LEASE_ID, Request.size(0, ReadReport.bytes(samples)));
    at = Request.putHeader(channel.buffer(), at, Operation.LEASE, (byte) 0, 0, layoutVersion, 0);
    reads.report(channel.buffer(), at, samples);
  }

  void askForMap() {
    RoutingTable routes = session.view.routes();
    ask(MAP_ID, Operation.MAP, routes.hasMap() ? routes.version : 0);
  }

  void reportDemand(int demand, int acceptableRails) {
    ask(RAILS_ID, Operation.RAILS, RailAdvice.report(demand, acceptableRails));
  }

  /** The bytes that a call's request takes at present. */
  static int sizeOf(Call call) {
    Item request = call.request;
    int bytes =
        Request.size(request.keyLength(), call.stage == 0 ? request.valueLength() : Long.BYTES);
    return !call.operation.isWrite()
        ? bytes
        : bytes + Request.SEQUENCE_BYTES + (call.ahead != null ? Request.FOLLOWS_BYTES : 0);
  }

  /** {@code railLinks} is null unless the link is on a rail. */
  void send(Call call, @Nullable RailLinks railLinks, long nowNs) {
    int at = channel.frame(call.id(), sizeOf(call));
    write(call, railLinks, nowNs, channel.buffer(), at);
  }

  /** Writes a copy of the request that is about to be sent. */
  void write(Call call, @Nullable RailLinks railLinks, long nowNs, ByteBuffer out, int offset) {
    Item request = call.request;
    boolean write = call.operation.isWrite();
    // A stage serves once, so a write that is sent again carries its value.
    long stage = call.stage;
    call.stage = 0;

    Call earlier = write ? call.ahead : null;

    byte flags =
        (byte)
            (call.flags
                | (stage == 0 ? 0 : Request.STAGED)
                | (earlier == null ? 0 : Request.FOLLOWS));
    long argument =
        railLinks != null && call.isGet() && !call.striped
            ? railLinks.stripeAbove()
            : call.argument;
    int at =
        Request.putHeader(
            out, offset, call.operation, flags, request.keyLength(), argument, call.ttlMs);
    if (write) {
      long writer = session.callTable.writers.name(call, nowNs);
      at = Request.putSequence(out, at, writer, call.sequence, session.view.routes().version);
      call.sends++;
    }
    if (earlier != null) {
      // An earlier write with no copy out has no name. No write has the sequence 0, so the node
      // sends this one back.
      long sequence = earlier.sends > 0 ? earlier.sequence : 0;
      at = Request.putEarlier(out, at, session.callTable.writers.writerOf(earlier), sequence);
    }
    if (stage == 0) {
      request.copyKeyAndValue(out, at);
    } else {
      request.copyKey(out, at);
      out.putLong(at + request.keyLength(), stage);
    }
  }

  private void ask(long id, Operation operation, long argument) {
    int at = channel.frame(id, Request.size(0, 0));
    Request.putHeader(channel.buffer(), at, operation, (byte) 0, 0, argument, 0);
  }
}
