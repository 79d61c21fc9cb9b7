package io.batonkv.transport.link;

import static io.batonkv.transport.link.Rig.await;
import static io.batonkv.transport.link.Rig.take;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;

import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** What a fabric that moves lent memory must do besides. */
public abstract class TransfersContract extends OneSidedContract {
  @Test
  void aWriteLandsBeforeTheMessageThatFollowsIt() throws Exception {
    Pair pair = connect();
    Slice room =
        await(
            CompletableFuture.supplyAsync(
                pair.client().link.transfers()::expose, rig.clientThread));
    byte[] bytes = Rig.randomBytes(OneSided.MAX_BYTES, 3);
    rig.nodeThread.await(
        () -> {
          Transfers memory = pair.node().link.transfers();
          Slice from = memory.take(bytes.length);
          from.bytes().put(0, bytes);
          memory.write(
              from,
              bytes.length,
              room.address(),
              room.key(),
              (slice, token) -> memory.release(slice),
              0);
          pair.node().send(new byte[1]);
        });

    take(pair.client().messages);
    assertArrayEquals(bytes, Rig.copy(room.bytes(), 0, bytes.length));
  }
}
