package io.batonkv.server.replication;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.Member;
import io.batonkv.protocol.map.Placement;
import io.batonkv.protocol.map.ShardCopy;
import io.batonkv.protocol.map.VotingSet;
import io.batonkv.protocol.region.Item;
import io.batonkv.protocol.region.ShardLayout;
import io.batonkv.protocol.wire.Hash;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.server.engine.Capacity;
import io.batonkv.server.engine.Store;
import io.batonkv.server.engine.StoreSettings;
import io.batonkv.server.engine.WorkerCounters;
import io.batonkv.server.engine.WorkerState;
import io.batonkv.server.log.KeyChange;
import io.batonkv.server.log.Log;
import io.batonkv.server.log.LogRecord;
import io.batonkv.server.log.ShardNote;
import io.batonkv.server.simulation.CapturedLog;
import io.batonkv.server.table.Tables;
import io.batonkv.transport.connect.Connection;
import io.batonkv.transport.connect.Route;
import io.batonkv.transport.link.Fuzzer;
import io.batonkv.transport.link.Rig;
import io.batonkv.transport.link.SeededWire;
import io.batonkv.transport.rpc.Channel;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Queue;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** A spoilt frame, from a primary or a backup, costs its link at most, and never the worker. */
final class ReplicationFuzzTest {
  private static final int SEEDS = 400;
  private static final long SELF = 1;
  private static final long OTHER = 2;
  private static final long EPOCH = 2;
  private static final long TICK_NS = 1000;
  private static final ByteBuffer KEY = Fuzzer.buffer(1).put(0, (byte) 'k');
  private static final int SHARD = Shards.of(Hash.ofKey(KEY, 0, 1));

  @AutoClose final CapturedLog log = new CapturedLog();
  private int linksClosed;

  @Test
  void aBackupOutlivesWhatItIsSent() {
    Fuzzer.run(
        SEEDS,
        random ->
            converse(
                OTHER,
                random,
                List.of(
                    frame(ReplicationMessage.PROBE, EPOCH, EPOCH),
                    frame(
                        ReplicationMessage.RECORD,
                        ShardNote.blank().beginEpoch(SHARD, EPOCH, 1, 0)),
                    frame(ReplicationMessage.RECORD, change(2)),
                    frame(ReplicationMessage.RECORD, change(3)),
                    frame(ReplicationMessage.COMMITS, ReplicationMessage.pack(SHARD, 2)),
                    frame(ReplicationMessage.CUT, EPOCH, 2),
                    frame(ReplicationMessage.RECORD, ShardNote.blank().merge(SHARD)),
                    frame(ReplicationMessage.RANGE, ShardLayout.POSITIONS),
                    frame(ReplicationMessage.RECORD, change(1).unordered()),
                    frame(ReplicationMessage.RECORD, ShardNote.blank().result(SHARD, 1, 1, 1)),
                    frame(
                        ReplicationMessage.RECORD,
                        ShardNote.blank().position(SHARD, EPOCH, 5, 9, 0)),
                    frame(ReplicationMessage.RECORD, change(6)),
                    frame(ReplicationMessage.SYNC),
                    frame(ReplicationMessage.PING))));
    assertSomeLinksClosed();
  }

  @Test
  void aPrimaryOutlivesWhatItIsSent() {
    Fuzzer.run(
        SEEDS,
        random ->
            converse(
                SELF,
                random,
                List.of(
                    frame(ReplicationMessage.ROOM, 1 << 20, 1 << 20, 1 << 20, 0, 1 << 20),
                    frame(ReplicationMessage.POSITION, EPOCH, 7, 0, 1),
                    frame(ReplicationMessage.POSITION, 0, 0, 0, 0),
                    frame(ReplicationMessage.ACK, ShardNote.BYTES),
                    frame(ReplicationMessage.POSITION, EPOCH, 1, 0, 0),
                    frame(ReplicationMessage.REFUSED))));
    assertSomeLinksClosed();
  }

  private void assertSomeLinksClosed() {
    assertTrue(linksClosed > 0 && linksClosed < SEEDS, linksClosed + " links were closed");
  }

  private void converse(long primary, SplittableRandom random, List<byte[]> frames) {
    SeededWire wire = new SeededWire(random.nextLong());
    SeededWire.End[] link = wire.connect();
    try (WorkerState contents = new WorkerState(Tables.create())) {
      StoreSettings settings = new StoreSettings(1, new Capacity(1 << 16), TICK_NS, () -> 1);
      Store store = new Store(wire.loop, 0, contents, Log.NONE, settings, new WorkerCounters());
      Queue<CompletableFuture<Connection>> dials = new ArrayDeque<>();
      dials.add(
          CompletableFuture.completedFuture(
              new Connection(link[0], new Route("", "", "", true), Fuzzer.buffer(0))));
      Replicator replicator =
          new Replicator(
              wire.loop,
              store.replica(),
              new ReplicationSettings(SELF, 0, 1, TICK_NS, 1 << 10, 1 << 20),
              (member, worker) ->
                  () -> dials.isEmpty() ? new CompletableFuture<>() : dials.remove(),
              reports -> {});
      Channel peer =
          primary == SELF
              ? Channel.serving(wire.loop, link[1], new Deaf())
              : Channel.calling(wire.loop, link[1], new Deaf());
      replicator.resignAll();
      replicator.applyMap(mapOf(primary, EPOCH));
      if (primary != SELF) {
        replicator.accept(link[0]);
      }
      for (byte[] sound : frames) {
        wire.settle();
        byte[] bytes = random.nextInt(3) == 0 ? Fuzzer.spoil(sound, random) : sound;
        if (bytes.length >= Long.BYTES) {
          int at =
              peer.frame(
                  ByteBuffer.wrap(bytes).order(LITTLE_ENDIAN).getLong(), bytes.length - Long.BYTES);
          peer.buffer().put(at, bytes, Long.BYTES, bytes.length - Long.BYTES);
        }
        wire.advance(TICK_NS);
      }
      wire.settle();
      // Whatever it has taken in, it must be able to lead with.
      replicator.applyMap(mapOf(SELF, EPOCH + 1));
      wire.advance(TICK_NS);
      wire.settle();
    }
  }

  /** One shard is shared, with a copy that is joining, and the rest are the other node's alone. */
  private static ClusterMap mapOf(long primary, long epoch) {
    Placement elsewhere =
        new Placement(
            EPOCH,
            EPOCH,
            OTHER,
            Member.NONE,
            1,
            List.of(new ShardCopy(OTHER, ShardCopy.State.IN_SYNC)));
    List<Placement> shards = new ArrayList<>(Collections.nCopies(Shards.COUNT, elsewhere));
    List<ShardCopy> copies =
        List.of(
            new ShardCopy(primary, ShardCopy.State.IN_SYNC),
            new ShardCopy(primary == SELF ? OTHER : SELF, ShardCopy.State.JOINING));
    VotingSet alone = new VotingSet(List.of(primary), 1);
    shards.set(
        SHARD,
        new Placement(epoch, epoch, primary, Member.NONE, 1, copies, alone, alone, List.of()));
    List<Member> members =
        Stream.of(SELF, OTHER)
            .map(
                id ->
                    new Member(
                        id, "node:1", "", 1, TICK_NS, id, 0, Member.State.UP, false, false, false))
            .toList();
    return new ClusterMap(1, epoch, 0, 0, 2, 1, members, shards);
  }

  private static KeyChange change(long index) {
    Item item = new Item().key(KEY, 0, 1).value(KEY, 0, 1).stamp(index, 0);
    return new KeyChange()
        .encode(Fuzzer.buffer(KeyChange.bytesFor(1, 1)), 0, KeyChange.Kind.PUT, item)
        .order(EPOCH, index)
        .origin(1, index, 0);
  }

  private static byte[] frame(ReplicationMessage message, long... numbers) {
    ByteBuffer out = begin(message, numbers.length * Long.BYTES);
    LongStream.of(numbers).forEach(out::putLong);
    return Rig.copy(out, 0, out.capacity());
  }

  private static byte[] frame(ReplicationMessage message, LogRecord record) {
    ByteBuffer out = begin(message, record.bytes());
    record.copyTo(out, Long.BYTES);
    return Rig.copy(out, 0, out.capacity());
  }

  /** With the frame's id, which has the first token of a link. */
  @SuppressWarnings("EnumOrdinal")
  private static ByteBuffer begin(ReplicationMessage message, int bodyBytes) {
    return Fuzzer.buffer(Long.BYTES + bodyBytes)
        .putLong(1L << 16 | (long) SHARD << 8 | message.ordinal());
  }

  private final class Deaf implements Channel.Handler {
    @Override
    public boolean onFrame(long id, ByteBuffer buffer, int offset, int length) {
      return true;
    }

    @Override
    public void onWritable() {}

    @Override
    public void onClosed(IOException cause) {
      linksClosed++;
    }
  }
}
