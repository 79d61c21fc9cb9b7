package io.batonkv.server.serve;

import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.Greeting;
import io.batonkv.protocol.map.MapFormat;
import io.batonkv.protocol.map.Member;
import io.batonkv.protocol.map.Placement;
import io.batonkv.protocol.map.Roster;
import io.batonkv.protocol.map.ShardCopy;
import io.batonkv.protocol.region.RegionLayout;
import io.batonkv.protocol.wire.Reply;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.protocol.wire.Status;
import io.batonkv.server.fuzz.FramePeer;
import io.batonkv.server.fuzz.FuzzTarget;
import io.batonkv.transport.link.Fuzzer;
import io.batonkv.transport.link.SeededWire;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;

/**
 * Answers a session's requests. Whatever the replies, each call must end once, by its deadline. The
 * first part is the node's greeting, behind a byte that chooses the script. The rest are as in a
 * {@link ScriptedClient.Transcript}. A reply with a negative place leaves its request to be
 * answered again.
 */
public final class ReplyFuzzTarget implements FuzzTarget {
  private static final ClientScript.Feature[] FEATURES = ClientScript.Feature.values();

  /** Longer than a session pauses before it tries again. */
  private static final int MAX_TICKS_TO_A_REQUEST = 8;

  @Override
  public List<List<byte[]>> soundInputs() {
    List<List<byte[]>> inputs = new ArrayList<>();
    for (int feature = 0; feature < FEATURES.length; feature++) {
      try (SeededNode node = ScriptedClient.node(2)) {
        // A shard that has grown gives a lease some layout to carry.
        RegionLayout layout = node.region.layout();
        layout.publish(layout.of(7).successor(4096, 488, new long[] {1 << 20}));
        List<byte[]> parts = ScriptedClient.record(FEATURES[feature], node).replies();
        parts.add(0, ScriptedClient.behind(feature, ScriptedClient.GREETING));
        inputs.add(parts);
      }
    }
    inputs.add(fromAMember(inputs.get(0)));
    return inputs;
  }

  @Override
  public boolean accepts(List<byte[]> parts) {
    byte[] first = Arrays.copyOf(parts.get(0), Math.max(1, parts.get(0).length));
    SeededWire wire = new SeededWire(ScriptedClient.SEED);
    ScriptedClient client =
        new ScriptedClient(
            wire,
            FEATURES[Math.floorMod(first[0], FEATURES.length)],
            Arrays.copyOfRange(first, 1, first.length));
    for (byte[] part : parts.subList(1, parts.size())) {
      wire.settle();
      for (int i = 0; i < MAX_TICKS_TO_A_REQUEST && client.link.received.isEmpty(); i++) {
        pass(wire, ScriptedClient.TICK_NS);
      }
      List<FramePeer.Received> unanswered = client.link.received;
      if (part.length > 0 && !unanswered.isEmpty()) {
        int place = Math.floorMod(part[0], unanswered.size());
        client.link.send(unanswered.get(place).id(), part, 1);
        if (part[0] >= 0) {
          unanswered.remove(place);
        }
      }
    }
    wire.settle();
    pass(wire, 2 * SeededNode.TIMEOUT.toNanos());
    assertTrue(client.script.isDone(), "a call has outlived its deadline");
    return !client.script.hasFailed();
  }

  private static void pass(SeededWire wire, long ns) {
    wire.advance(ns);
    wire.settle();
  }

  /** The same replies from a member of a cluster, which is first asked for its map. */
  private static List<byte[]> fromAMember(List<byte[]> alone) {
    Member member = new Member(1, "node:1", "", 1, 1, 1, 0, Member.State.UP, false, false, false);
    List<ShardCopy> copies = List.of(new ShardCopy(1, ShardCopy.State.IN_SYNC));
    List<Placement> shards =
        Collections.nCopies(Shards.COUNT, new Placement(2, 2, 1, Member.NONE, 1, copies));
    ClusterMap map = new ClusterMap(1, 2, 0, 0, 1, 1, List.of(member), shards);
    byte[] encoded = MapFormat.encode(map);
    ByteBuffer reply = Fuzzer.buffer(Reply.HEADER_BYTES + encoded.length);
    reply.put(Reply.putHeader(reply, 0, Status.OK, map.version()), encoded);
    Greeting greeting = new Greeting(ScriptedClient.SEED, 1, map.version(), Roster.of(map));
    List<byte[]> parts = new ArrayList<>(alone);
    parts.set(0, ScriptedClient.behind(0, greeting.encode().array()));
    parts.add(1, ScriptedClient.behind(0, Fuzzer.bytesOf(reply)));
    return parts;
  }
}
