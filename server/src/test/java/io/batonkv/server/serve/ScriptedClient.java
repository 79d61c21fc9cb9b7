package io.batonkv.server.serve;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.client.internal.Session;
import io.batonkv.client.internal.SessionIdentity;
import io.batonkv.client.internal.SessionSettings;
import io.batonkv.protocol.map.Greeting;
import io.batonkv.protocol.map.Roster;
import io.batonkv.protocol.region.RegionLayout;
import io.batonkv.server.fuzz.FramePeer;
import io.batonkv.transport.connect.Connection;
import io.batonkv.transport.connect.Route;
import io.batonkv.transport.link.Fuzzer;
import io.batonkv.transport.link.RegionMemory;
import io.batonkv.transport.link.Rig;
import io.batonkv.transport.link.SeededWire;
import io.batonkv.transport.schedule.ScheduleSettings;
import io.batonkv.transport.schedule.Sender;
import io.batonkv.transport.schedule.TurnObserver;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** A session that runs a {@link ClientScript}, and whose requests a test answers as it likes. */
final class ScriptedClient {
  static final long TICK_NS = MILLISECONDS.toNanos(10);
  static final long SEED = 1;
  static final byte[] GREETING = Greeting.alone(SEED, new Roster(1, List.of())).encode().array();

  /** Its READs find nothing that verifies, so a GET asks for a lease, and then for its value. */
  private static final RegionMemory BLANK = Rig.fullRegion(RegionLayout.FIRST_PAGES_BYTES);

  /**
   * What a client and a real node have said to each other.
   *
   * @param requests each behind a byte that counts the ticks since the one before
   * @param replies each behind a byte that is its request's place among those unanswered
   */
  record Transcript(List<byte[]> requests, List<byte[]> replies) {}

  /** The latest link. */
  FramePeer link;

  final ClientScript script;
  private final SeededWire wire;
  private final byte[] greeting;

  ScriptedClient(SeededWire wire, ClientScript.Feature feature, byte[] greeting) {
    this.wire = wire;
    this.greeting = greeting;
    wire.expose(BLANK);
    SessionSettings settings =
        new SessionSettings(SeededNode.TIMEOUT, 1, Sender.ignoringTurns(TurnObserver.NONE));
    Session session = new Session(wire.loop, this::dial, settings, new SessionIdentity(1, 0));
    session.connect(failure -> {});
    script = new ClientScript(session, feature);
  }

  static SeededNode node(int workers) {
    return new SeededNode(SEED, RegionMemory.BLOCK_BYTES, workers, ScheduleSettings.OFF);
  }

  /** Runs the script against the node, and listens in. */
  static Transcript record(ClientScript.Feature feature, SeededNode node) {
    ScriptedClient client = new ScriptedClient(node.wire, feature, GREETING);
    FramePeer toNode = FramePeer.calling(node.wire, node.accept());
    Transcript transcript = new Transcript(new ArrayList<>(), new ArrayList<>());
    List<Long> unanswered = new ArrayList<>();
    for (int ticks = 0; !client.script.isDone(); ) {
      node.settle();
      if (!client.link.received.isEmpty()) {
        FramePeer.Received request = client.link.received.remove(0);
        transcript.requests.add(behind(ticks, request.body()));
        unanswered.add(request.id());
        toNode.send(request.id(), request.body(), 0);
        ticks = 0;
      } else if (!toNode.received.isEmpty()) {
        FramePeer.Received reply = toNode.received.remove(0);
        transcript.replies.add(behind(unanswered.indexOf(reply.id()), reply.body()));
        unanswered.remove(reply.id());
        client.link.send(reply.id(), reply.body(), 0);
      } else {
        assertTrue(++ticks <= Byte.MAX_VALUE, "the node does not answer");
        node.wire.advance(TICK_NS);
      }
    }
    assertFalse(client.script.hasFailed());
    return transcript;
  }

  static byte[] behind(int first, byte[] rest) {
    return Fuzzer.buffer(1 + rest.length).put((byte) first).put(rest).array();
  }

  private CompletableFuture<Connection> dial() {
    SeededWire.End[] ends = wire.connect();
    link = FramePeer.serving(wire, ends[1]);
    return CompletableFuture.completedFuture(
        new Connection(
            ends[0],
            new Route("the node", "memory", "", true),
            Fuzzer.buffer(greeting.length).put(0, greeting)));
  }
}
