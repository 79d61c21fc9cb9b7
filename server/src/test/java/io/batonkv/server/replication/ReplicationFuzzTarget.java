package io.batonkv.server.replication;

import static io.batonkv.server.log.SoundRecords.SHARD;
import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.Member;
import io.batonkv.protocol.map.Placement;
import io.batonkv.protocol.map.ShardCopy;
import io.batonkv.protocol.map.VotingSet;
import io.batonkv.protocol.region.ShardLayout;
import io.batonkv.protocol.wire.KeyAccess;
import io.batonkv.protocol.wire.Operation;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.protocol.wire.Status;
import io.batonkv.server.engine.Capacity;
import io.batonkv.server.engine.ShardMessage;
import io.batonkv.server.engine.Store;
import io.batonkv.server.engine.StoreSettings;
import io.batonkv.server.engine.WorkerCounters;
import io.batonkv.server.engine.WorkerState;
import io.batonkv.server.fuzz.FramePeer;
import io.batonkv.server.fuzz.FuzzTarget;
import io.batonkv.server.log.KeyChange;
import io.batonkv.server.log.Log;
import io.batonkv.server.log.LogRecord;
import io.batonkv.server.log.ShardNote;
import io.batonkv.server.log.SoundRecords;
import io.batonkv.server.simulation.SimulatedCommand;
import io.batonkv.server.table.Tables;
import io.batonkv.transport.connect.Connection;
import io.batonkv.transport.connect.Route;
import io.batonkv.transport.link.Fuzzer;
import io.batonkv.transport.link.RegionMemory;
import io.batonkv.transport.link.SeededWire;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * Plays another node to a worker. A frame may cost its link, and never the worker, which must
 * afterwards be able to lead with whatever it has taken in. The first part's length chooses the
 * {@link Role}, and each other part is a frame's id and body. One that is too short for that lets a
 * tick pass.
 */
public final class ReplicationFuzzTarget implements FuzzTarget {
  /** What the worker is to the other node. */
  enum Role {
    BACKUP,
    PRIMARY,
    PARTICIPANT,
    COORDINATOR
  }

  private static final long SELF = 1;
  private static final long OTHER = 2;
  private static final long EPOCH = 2;
  private static final long TICK_NS = MILLISECONDS.toNanos(60);
  private static final long FIRST_VERSION = Store.versionAt(1) + 1;

  /** Keys of shards that are the other node's. */
  private static final List<String> FOREIGN_KEYS = List.of("a", "b");

  @Override
  public List<List<byte[]>> soundInputs() {
    return Stream.of(Role.values()).map(ReplicationFuzzTarget::soundInput).toList();
  }

  @Override
  public boolean accepts(List<byte[]> parts) {
    Role role = Role.values()[parts.get(0).length % Role.values().length];
    try (WorkerState contents = new WorkerState(Tables.create(RegionMemory.BLOCK_BYTES))) {
      return new Bout(role, contents).run(parts.subList(1, parts.size()));
    }
  }

  private static final class Bout {
    private final SeededWire wire = new SeededWire(1);
    private final Role role;
    private final Store store;
    private final Replicator replicator;
    private final FramePeer peer;

    Bout(Role role, WorkerState contents) {
      this.role = role;
      StoreSettings settings = new StoreSettings(1, new Capacity(1 << 16), TICK_NS, () -> 1);
      store = new Store(wire.loop, 0, contents, Log.NONE, settings, new WorkerCounters());
      Queue<CompletableFuture<Connection>> dials = new ArrayDeque<>();
      replicator =
          new Replicator(
              wire.loop,
              store.replica(),
              new ReplicationSettings(SELF, 0, 1, TICK_NS, 1 << 10, 1 << 20),
              (member, worker) ->
                  () -> dials.isEmpty() ? new CompletableFuture<>() : dials.remove(),
              reports -> {});
      SeededWire.End[] link = wire.connect();
      if (role == Role.PRIMARY || role == Role.COORDINATOR) {
        peer = FramePeer.serving(wire, link[1]);
        Connection dialled = new Connection(link[0], new Route("", "", "", true), Fuzzer.buffer(0));
        dials.add(CompletableFuture.completedFuture(dialled));
      } else {
        peer = FramePeer.calling(wire, link[1]);
        replicator.accept(link[0]);
      }
      replicator.resignAll();
    }

    /** Returns whether the link has survived. */
    boolean run(List<byte[]> frames) {
      apply(mapOf(role == Role.BACKUP ? OTHER : SELF, EPOCH));
      List<Status> outcomes = new ArrayList<>();
      if (role == Role.COORDINATOR) {
        commit().execute(store, EPOCH, answer -> outcomes.add(answer.status()));
      } else if (role == Role.PRIMARY) {
        put();
      }
      settle();
      for (byte[] frame : frames) {
        if (frame.length >= Long.BYTES) {
          peer.send(ByteBuffer.wrap(frame).order(LITTLE_ENDIAN).getLong(), frame, Long.BYTES);
          settle();
        } else {
          tick();
        }
      }
      boolean survived = !peer.isClosed();
      apply(mapOf(SELF, EPOCH + 1));
      assertTrue(store.replica().isOpen(SHARD, EPOCH + 1), "the worker cannot lead");
      put();
      tick();
      tick();
      wire.advance(100 * TICK_NS);
      tick();
      assertEquals(role == Role.COORDINATOR ? 1 : 0, outcomes.size(), "answers to the commit");
      return survived;
    }

    private void put() {
      SimulatedCommand.put(SoundRecords.KEY, "v").from(7, 1).execute(store, EPOCH + 1, each -> {});
    }

    private void apply(ClusterMap map) {
      store.setMap(map, new byte[0]);
      replicator.applyMap(map);
      settle();
    }

    private void tick() {
      wire.advance(TICK_NS);
      settle();
    }

    private void settle() {
      while (store.poll() + replicator.poll() > 0 || wire.step()) {}
    }
  }

  private static List<byte[]> soundInput(Role role) {
    List<byte[]> parts = new ArrayList<>();
    parts.add(new byte[List.of(Role.values()).indexOf(role)]);
    parts.addAll(
        switch (role) {
          case BACKUP -> fromAPrimary();
          case PRIMARY ->
              List.of(
                  frame(ReplicationMessage.ROOM, 1, 1 << 20, 1 << 20, 1 << 20, 0, 1 << 20),
                  frame(ReplicationMessage.POSITION, 1, EPOCH, 7, 0, 1),
                  frame(ReplicationMessage.POSITION, 1, 0, 0, 0, 0),
                  new byte[0],
                  frame(ReplicationMessage.ACK, 1, ShardNote.BYTES),
                  frame(ReplicationMessage.POSITION, 2, EPOCH, 1, 0, 0),
                  frame(ReplicationMessage.REFUSED, 1));
          case PARTICIPANT ->
              List.of(
                  call(ShardMessage.Kind.VALIDATE, 1, KeyAccess.Kind.READ),
                  call(ShardMessage.Kind.PREPARE, 1, KeyAccess.Kind.PUT),
                  call(ShardMessage.Kind.COMMIT, FIRST_VERSION, KeyAccess.Kind.READ),
                  call(ShardMessage.Kind.PREPARE, 1, KeyAccess.Kind.DELETE),
                  call(ShardMessage.Kind.INQUIRE, 0, KeyAccess.Kind.READ),
                  call(ShardMessage.Kind.ABORT, FIRST_VERSION + 1, KeyAccess.Kind.READ));
          // After the probe come a prepare, a validation and a commit.
          case COORDINATOR ->
              LongStream.rangeClosed(2, 4)
                  .mapToObj(token -> frame(ReplicationMessage.ANSWER, token, Status.OK.code(), 9))
                  .toList();
        });
    return parts;
  }

  private static List<byte[]> fromAPrimary() {
    List<byte[]> frames = new ArrayList<>();
    frames.add(frame(ReplicationMessage.PROBE, 1, EPOCH, EPOCH));
    frames.add(frame(ShardNote.blank().beginEpoch(SHARD, EPOCH, 1, 0)));
    SoundRecords.ordered(EPOCH, 2).forEach(record -> frames.add(frame(record)));
    frames.add(frame(ReplicationMessage.COMMITS, 0, ReplicationMessage.pack(SHARD, 7)));
    frames.add(frame(ReplicationMessage.CUT, 1, EPOCH, 8));
    frames.add(frame(ShardNote.blank().merge(SHARD)));
    frames.add(frame(ReplicationMessage.RANGE, 1, ShardLayout.POSITIONS));
    SoundRecords.merged().forEach(record -> frames.add(frame(record)));
    frames.add(frame(ShardNote.blank().position(SHARD, EPOCH, 20, 9, 0)));
    frames.add(frame(SoundRecords.change(KeyChange.Kind.PUT, "w", 10).order(EPOCH, 21)));
    frames.add(frame(ReplicationMessage.SYNC, 2, EPOCH));
    frames.add(frame(ReplicationMessage.PING, 0));
    return frames;
  }

  /** It writes a key here and one of the other node's, and only reads another. */
  private static SimulatedCommand commit() {
    List<String> keys = new ArrayList<>(FOREIGN_KEYS);
    keys.add(SoundRecords.KEY);
    keys.sort(Comparator.comparingInt(key -> Shards.of(SimulatedCommand.get(key).keyHash())));
    StringBuilder accesses = new StringBuilder();
    for (String key : keys) {
      KeyAccess.Kind kind =
          key.equals(FOREIGN_KEYS.get(0)) ? KeyAccess.Kind.READ : KeyAccess.Kind.PUT;
      accesses.append(new String(access(kind, key).array(), US_ASCII));
    }
    return new SimulatedCommand(
        Operation.COMMIT, SoundRecords.KEY, accesses.toString(), 1, 0, 8, 1);
  }

  private static ByteBuffer access(KeyAccess.Kind kind, String key) {
    ByteBuffer out = Fuzzer.buffer(KeyAccess.bytesFor(key.length(), 0));
    KeyAccess.put(
        out, kind, key.getBytes(US_ASCII), new byte[0], KeyAccess.UNREAD, KeyAccess.ANY_EXPIRY, 0);
    return out.flip();
  }

  /** One shard is shared, with a copy that is joining, and the rest are the other node's alone. */
  private static ClusterMap mapOf(long primary, long epoch) {
    List<ShardCopy> other = List.of(new ShardCopy(OTHER, ShardCopy.State.IN_SYNC));
    Placement elsewhere = new Placement(EPOCH, EPOCH, OTHER, Member.NONE, 1, other);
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
                    new Member(id, "node:1", "", 1, 1, id, 0, Member.State.UP, false, false, false))
            .toList();
    return new ClusterMap(1, epoch, 0, 0, 2, 1, members, shards);
  }

  private static byte[] call(ShardMessage.Kind kind, long number, KeyAccess.Kind access) {
    ShardMessage message =
        new ShardMessage(kind, SHARD, SHARD + 1, 1, number, 0, access(access, SoundRecords.KEY));
    ByteBuffer out = begin(ReplicationMessage.CALL, 1, message.bytes());
    message.encode(out, Long.BYTES);
    return Fuzzer.bytesOf(out);
  }

  private static byte[] frame(ReplicationMessage message, long token, long... numbers) {
    ByteBuffer out = begin(message, token, numbers.length * Long.BYTES);
    LongStream.of(numbers).forEach(out::putLong);
    return Fuzzer.bytesOf(out);
  }

  private static byte[] frame(LogRecord record) {
    return begin(ReplicationMessage.RECORD, 0, record.bytes())
        .put(SoundRecords.bytesOf(record))
        .array();
  }

  @SuppressWarnings("EnumOrdinal") // The order is the code.
  private static ByteBuffer begin(ReplicationMessage message, long token, int bodyBytes) {
    return Fuzzer.buffer(Long.BYTES + bodyBytes)
        .putLong(token << 16 | (long) SHARD << 8 | message.ordinal());
  }
}
