package io.batonkv.server.engine;

import static org.junit.jupiter.api.Assertions.assertEquals;

import io.batonkv.protocol.wire.Shards;
import io.batonkv.protocol.wire.Status;
import io.batonkv.server.log.Fsync;
import io.batonkv.server.log.SimulatedDisk;
import io.batonkv.server.simulation.SimulatedCommand;
import io.batonkv.server.simulation.SimulatedCommand.Answer;
import io.batonkv.server.simulation.SimulatedNode;
import io.batonkv.server.simulation.VirtualClock;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** A write that arrives after its shard has had another primary, which may have refused a retry. */
final class LateWriteTest {
  private static final long APPOINTED = 7;
  private static final long LATEST_MAP = 9;

  static List<SimulatedCommand> writes() {
    return List.of(
        SimulatedCommand.put("key", "2"),
        SimulatedCommand.delete("key"),
        SimulatedCommand.increment("key", 1));
  }

  @ParameterizedTest
  @MethodSource("writes")
  void aPrimaryRefusesOnlyAWriteRoutedBeforeItsAppointment(SimulatedCommand write)
      throws IOException {
    SimulatedNode.Settings settings = new SimulatedNode.Settings(1, 200_000, Fsync.ALWAYS, 1 << 16);
    try (SimulatedNode node =
        new SimulatedNode(new SimulatedDisk(0, 1 << 20), settings, new VirtualClock(), 1)) {
      node.serve();
      node.call(SimulatedCommand.put("key", "1"));
      node.onOwnerOf(
          write,
          store -> {
            store.servingState().setMap(LATEST_MAP, new byte[0]);
            store.replica().open(Shards.of(write.keyHash()), APPOINTED);
          });

      assertEquals(
          List.of(new Answer(Status.MOVED, LATEST_MAP, "")), send(node, write, APPOINTED - 1));
      assertEquals("1", node.call(SimulatedCommand.get("key")).value());
      assertEquals(Status.OK, send(node, write, APPOINTED).get(0).status());
    }
  }

  private static List<Answer> send(SimulatedNode node, SimulatedCommand write, long mapVersion) {
    List<Answer> answers = new ArrayList<>();
    node.onOwnerOf(write, store -> write.from(41, 100).execute(store, mapVersion, answers::add));
    node.runFor(0);
    return answers;
  }
}
