package io.batonkv.server.serve;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.batonkv.protocol.wire.Limits;
import io.batonkv.protocol.wire.Operation;
import io.batonkv.protocol.wire.Request;
import io.batonkv.protocol.wire.Stripe;
import io.batonkv.server.engine.Store;
import io.batonkv.server.fuzz.FramePeer;
import io.batonkv.server.fuzz.FuzzTarget;
import io.batonkv.transport.link.BufferPool;
import io.batonkv.transport.link.Fuzzer;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.LongStream;

/**
 * Sends requests to a node's workers. Each must get one reply, unless one is malformed, which must
 * end the link. The first part's length chooses one worker or two, and the rest are as in a {@link
 * ScriptedClient.Transcript}. A request with negative ticks comes in one batch with the last.
 */
public final class RequestFuzzTarget implements FuzzTarget {
  @Override
  public List<List<byte[]>> soundInputs() {
    List<List<byte[]>> inputs = new ArrayList<>();
    for (int workers = 1; workers <= 2; workers++) {
      for (ClientScript.Feature feature : ClientScript.Feature.values()) {
        try (SeededNode node = ScriptedClient.node(workers)) {
          List<byte[]> parts = ScriptedClient.record(feature, node).requests();
          parts.add(0, new byte[workers - 1]);
          inputs.add(parts);
        }
      }
    }
    inputs.add(requestsOnRails());
    return inputs;
  }

  @Override
  public boolean accepts(List<byte[]> parts) {
    List<byte[]> requests = requestsIn(parts);
    try (SeededNode node = ScriptedClient.node(1 + parts.get(0).length % 2)) {
      FramePeer client = FramePeer.calling(node.wire, node.accept());
      for (int id = 0; id < requests.size(); id++) {
        byte ticks = requests.get(id)[0];
        if (ticks >= 0) {
          pass(node, ticks);
        }
        client.send(id, requests.get(id), 1);
      }
      // The longest wait is a watch's, and the rest of the time lets all that is kept lapse.
      for (int i = 0; i < 4; i++) {
        pass(node, Limits.MAX_WAIT_MS / 10);
      }
      boolean sound = requests.stream().allMatch(part -> parse(part) != null);
      assertEquals(!sound, client.isClosed(), "whether the link was closed");
      if (sound) {
        assertEquals(
            LongStream.range(0, requests.size()).boxed().toList(),
            client.received.stream().map(FramePeer.Received::id).sorted().toList(),
            "the requests that were answered");
      }
      return sound;
    }
  }

  /** A value's first stripe takes the room for all of it, from the node's pool. */
  @Override
  public long maxAllocatedBytes(List<byte[]> parts) {
    return Fuzzer.MAX_ALLOCATED_BYTES
        + requestsIn(parts).stream()
            .map(RequestFuzzTarget::parse)
            .filter(request -> request != null && request.operation() == Operation.STAGE)
            .mapToLong(stage -> Request.MAX_HEAD_BYTES + Stripe.valueBytes(stage.stripe()))
            .map(bytes -> BufferPool.capacityFor((int) bytes))
            .sum();
  }

  private static void pass(SeededNode node, long ticks) {
    node.settle();
    node.wire.advance(ticks * ScriptedClient.TICK_NS);
    node.settle();
  }

  private static List<byte[]> requestsIn(List<byte[]> parts) {
    return parts.stream().skip(1).filter(part -> part.length > 0).toList();
  }

  private static Request parse(byte[] part) {
    try {
      return new Request().wrap(ByteBuffer.wrap(part).order(LITTLE_ENDIAN), 1, part.length - 1);
    } catch (ProtocolException e) {
      return null;
    }
  }

  /** A session sends these only on rdma. */
  private static List<byte[]> requestsOnRails() {
    long stripe = Stripe.of(0, 1, Long.BYTES);
    long version = Store.versionAt(SeededNode.START_MS) + 1;
    return List.of(
        new byte[0],
        request(Operation.RAILS, (byte) 0, 1, 0, 0),
        request(Operation.MAP, (byte) 0, 0, 0, 0),
        request(Operation.STAGE, (byte) 0, 0, stripe, Long.BYTES),
        request(Operation.PUT, Request.STAGED, Request.ANY_VERSION, 0, Long.BYTES),
        request(Operation.GET, (byte) 0, 1, 0, 0),
        request(Operation.GET_STRIPE, (byte) 0, version, stripe, 0));
  }

  /** The key and the value are zeros. */
  private static byte[] request(
      Operation operation, byte flags, long argument, long stripe, int valueBytes) {
    int sequenceBytes = operation.isWrite() ? Request.SEQUENCE_BYTES : 0;
    ByteBuffer out = Fuzzer.buffer(Request.size(1, valueBytes) + sequenceBytes);
    int at = Request.putHeader(out, 0, operation, flags, 1, argument, stripe);
    if (operation.isWrite()) {
      Request.putSequence(out, at, 1, 1, 1);
    }
    return ScriptedClient.behind(0, Fuzzer.bytesOf(out));
  }
}
