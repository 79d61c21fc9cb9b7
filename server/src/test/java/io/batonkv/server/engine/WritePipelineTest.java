package io.batonkv.server.engine;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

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
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The store is so small that a few dozen writes go round its {@link WriteRing}. */
final class WritePipelineTest {
  private static final SimulatedCommand COUNT = SimulatedCommand.increment("count", 1);

  private final List<Answer> answers = new ArrayList<>();
  private final Copies copies = new Copies();
  @AutoClose private SimulatedNode node;

  @BeforeEach
  void start() throws IOException {
    SimulatedNode.Settings settings = new SimulatedNode.Settings(1, 200_000, Fsync.ALWAYS, 1 << 20);
    node = new SimulatedNode(new SimulatedDisk(0, 64 << 20), settings, new VirtualClock(), 1);
    node.serve();
    onStore(store -> store.replica().attach(copies));
  }

  @Test
  void writesThatWaitForABackupHoldUpNoOtherShardAndKeepTheirBytes() {
    int slow = Shards.of(COUNT.keyHash());
    onStore(store -> store.replica().setReplicated(slow, 0));
    for (int round = 0; round < 5; round++) {
      onStore(store -> COUNT.execute(store, answers::add));
      IntStream.range(0, 100)
          .mapToObj(i -> SimulatedCommand.put("key" + i, "v".repeat(100)))
          .filter(put -> Shards.of(put.keyHash()) != slow)
          .forEach(put -> assertEquals(Status.OK, node.call(put).status()));
    }
    assertEquals(List.of(), answers);

    onStore(store -> store.replica().setReplicated(slow, 5));
    assertCountedTo(5);
  }

  @Test
  void onePassMayDecideMoreThanTheRingHolds() {
    String large = "v".repeat(10_000);
    onStore(
        store -> {
          for (int i = 0; i < 300; i++) {
            COUNT.execute(store, answers::add);
            if (i % 100 == 50) {
              SimulatedCommand.put("large", large + i)
                  .execute(store, answer -> assertEquals(Status.OK, answer.status()));
            }
          }
        });

    assertCountedTo(300);
    assertEquals(large + 250, node.call(SimulatedCommand.get("large")).value());
  }

  @Test
  void aWriteThatFindsNoMemoryLeavesNoTrace() {
    SimulatedCommand first = COUNT.from(7, 1);
    copies.hasMemory = false;
    onStore(store -> assertThrows(OutOfMemoryError.class, () -> first.offer(store, answers::add)));
    assertEquals(0, node.capacity().usedBytes());

    copies.hasMemory = true;
    answers.add(node.call(first));
    assertCountedTo(1);
  }

  private void assertCountedTo(long last) {
    assertEquals(
        LongStream.rangeClosed(1, last).mapToObj(sum -> new Answer(Status.OK, sum, "")).toList(),
        answers);
    assertEquals("" + last, node.call(SimulatedCommand.get(COUNT.key())).value());
  }

  private void onStore(Consumer<Store> action) {
    node.onOwnerOf(COUNT, action);
    node.settle();
  }

  private static final class Copies implements ReplicationHooks {
    boolean hasMemory = true;

    @Override
    public long lackOfRoom(int shard, long growth, int bytes) {
      if (!hasMemory) {
        throw new OutOfMemoryError("planted");
      }
      return ROOM;
    }
  }
}
