package io.batonkv.client.internal;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.client.internal.ScriptedNode.Asked;
import io.batonkv.protocol.wire.LeaseGrant;
import io.batonkv.protocol.wire.Operation;
import io.batonkv.protocol.wire.Reply;
import io.batonkv.protocol.wire.Status;
import io.batonkv.transport.link.Fuzzer;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;

class ReplyFuzzTest {
  private static final int SEEDS = 500;
  private static final int CALLS = 8;
  private static final List<Operation> OPERATIONS =
      List.of(Operation.GET, Operation.INCREMENT, Operation.SCAN);

  private int linksLost;

  @Test
  void spoiltRepliesAndLeasesAtWorstCostALinkAndEveryCallEndsOnce() {
    Fuzzer.run(SEEDS, this::converse);
    assertTrue(linksLost > SEEDS / 2, linksLost + " links were lost");
  }

  private void converse(SplittableRandom random) {
    ScriptedNode node = new ScriptedNode(random.nextLong());
    node.wire.expose(ScriptedCluster.BLANK);
    Session session = node.connect(new SessionIdentity(1, 0));
    Set<Call> ended = new HashSet<>();
    List<Asked> seen = new ArrayList<>();
    for (int i = 0; i < CALLS; i++) {
      Operation operation = OPERATIONS.get(random.nextInt(OPERATIONS.size()));
      Call call = new Call(done -> assertTrue(ended.add(done)));
      if (operation == Operation.SCAN) {
        new ScanCursor(new byte[1]).prepare(call);
      } else {
        call.prepare(operation, 0, 0).key(new byte[1]);
      }
      session.submit(call);
      node.pass(Duration.ofMillis(20));
      for (int replies = random.nextInt(4); replies > 0 && !node.asked.isEmpty(); replies--) {
        seen.add(node.asked.remove());
        // Now and then an old request is answered again.
        Asked asked =
            seen.get(random.nextInt(5) == 0 ? random.nextInt(seen.size()) : seen.size() - 1);
        node.send(asked.id(), Fuzzer.spoil(soundReply(asked, random), random));
      }
    }
    node.wire.advance(ScriptedNode.TIMEOUT.toNanos());
    node.wire.settle();

    assertEquals(CALLS, ended.size());
    linksLost += node.links - 1;
  }

  private static ByteBuffer soundReply(Asked asked, SplittableRandom random) {
    ByteBuffer reply = Fuzzer.buffer(Reply.HEADER_BYTES + LeaseGrant.BYTES + Long.BYTES);
    Status any = Fuzzer.pick(Status.values(), random);
    int at = Reply.putHeader(reply, 0, asked.operation() == Operation.LEASE ? Status.OK : any, 1);
    LeaseGrant.put(reply, at, 50_000_000, 1, 1000, 0);
    return reply;
  }
}
