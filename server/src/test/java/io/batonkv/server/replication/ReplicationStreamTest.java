package io.batonkv.server.replication;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.protocol.map.Member;
import io.batonkv.server.engine.Capacity;
import io.batonkv.server.engine.ReplicationHooks;
import io.batonkv.server.engine.Store;
import io.batonkv.server.engine.StoreSettings;
import io.batonkv.server.engine.UsageSketch;
import io.batonkv.server.engine.WorkerCounters;
import io.batonkv.server.engine.WorkerState;
import io.batonkv.server.log.Log;
import io.batonkv.server.table.Tables;
import io.batonkv.transport.connect.Connection;
import io.batonkv.transport.connect.Connector;
import io.batonkv.transport.connect.Route;
import io.batonkv.transport.link.SeededWire;
import io.batonkv.transport.rpc.Channel;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class ReplicationStreamTest {
  private static final long TICK_NS = 1_000_000;

  private final SeededWire wire = new SeededWire(1);
  private final CompletableFuture<Connection> neverAnswered = new CompletableFuture<>();
  private Channel backup;
  private int tcpDials;
  private int rdmaDials;

  @Test
  void aTryForRdmaThatHangsDoesNotHoldUpTheNextLink() {
    try (WorkerState contents = new WorkerState(Tables.create())) {
      ReplicationStream stream = streamOf(contents, new Capacity(1 << 16));
      for (int tick = 0; tick < 120; tick++) {
        ReplicationMessage.ROOM.frame(backup, 0, 0, 5 * Long.BYTES);
        wire.settle();
        stream.tick();
      }
      assertEquals(1, rdmaDials);
      assertEquals(1, tcpDials);

      backup.close();
      wire.settle();
      stream.tick();

      assertEquals(2, tcpDials);
      assertTrue(stream.isConnected() && neverAnswered.isCancelled());
    }
  }

  @Test
  void copyingShardsToAFullCacheDoesNotHoldUpWrites() {
    try (WorkerState contents = new WorkerState(Tables.create())) {
      ReplicationStream stream =
          streamOf(contents, new Capacity(1 << 16, new UsageSketch(ByteBuffer.allocate(4096))));
      reportRoom(1000);
      assertTrue(stream.hasRoomForShard(5000));

      stream.spendRoom(5000);
      assertFalse(stream.hasRoomForShard(5000));
      assertEquals(ReplicationHooks.ROOM, stream.lackOfRoom(2000, 2000));

      reportRoom(-4000);
      assertEquals(1 << 16, stream.lackOfRoom(1, 100));
    }
  }

  private void reportRoom(long bytes) {
    int at = ReplicationMessage.ROOM.frame(backup, 0, 0, 5 * Long.BYTES);
    backup.buffer().putLong(at, bytes).putLong(at + 8, 1 << 16).putLong(at + 16, 1 << 30);
    wire.settle();
  }

  private ReplicationStream streamOf(WorkerState contents, Capacity capacity) {
    StoreSettings settings = new StoreSettings(1, capacity, TICK_NS, () -> 1);
    Store store = new Store(wire.loop, 0, contents, Log.NONE, settings, new WorkerCounters());
    return new ReplicationStream(
        new ReplicationContext(
            wire.loop,
            store.replica(),
            new ReplicationSettings(1, 0, 1, TICK_NS, 1 << 10, 1 << 20),
            null,
            shard -> {}),
        new Member(2, "node:1", "", 1, TICK_NS, 2, 0, Member.State.UP, false, false, false),
        new TcpOnlyBackup());
  }

  private final class TcpOnlyBackup implements Connector, Channel.Handler {
    @Override
    public CompletableFuture<Connection> connect() {
      tcpDials++;
      SeededWire.End[] link = wire.connect();
      backup = Channel.serving(wire.loop, link[1], this);
      return CompletableFuture.completedFuture(
          new Connection(link[0], new Route("", "tcp", "", false), ByteBuffer.allocate(0)));
    }

    @Override
    public CompletableFuture<Connection> connectOnRdma() {
      rdmaDials++;
      return neverAnswered;
    }

    @Override
    public boolean onFrame(long id, ByteBuffer buffer, int offset, int length) {
      return true;
    }

    @Override
    public void onWritable() {}

    @Override
    public void onClosed(IOException cause) {}
  }
}
