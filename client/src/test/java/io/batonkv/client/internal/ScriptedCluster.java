package io.batonkv.client.internal;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.junit.jupiter.api.Assertions.assertNull;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.Greeting;
import io.batonkv.protocol.map.MapFormat;
import io.batonkv.protocol.map.Member;
import io.batonkv.protocol.map.Placement;
import io.batonkv.protocol.map.Roster;
import io.batonkv.protocol.region.RegionLayout;
import io.batonkv.protocol.wire.Hash;
import io.batonkv.protocol.wire.LeaseGrant;
import io.batonkv.protocol.wire.Operation;
import io.batonkv.protocol.wire.Reply;
import io.batonkv.protocol.wire.Request;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.protocol.wire.Status;
import io.batonkv.transport.connect.Connection;
import io.batonkv.transport.connect.DialException;
import io.batonkv.transport.connect.Route;
import io.batonkv.transport.link.RegionMemory;
import io.batonkv.transport.link.Rig;
import io.batonkv.transport.link.SeededWire;
import io.batonkv.transport.rpc.Channel;
import io.batonkv.transport.schedule.Sender;
import io.batonkv.transport.schedule.TurnObserver;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/**
 * Nodes that each obey the map they were last given, over one set of counters and retry records, as
 * if replication were instant. Each shard has one counter. Their regions are blank.
 */
final class ScriptedCluster {
  static final Duration TIMEOUT = Duration.ofSeconds(5);
  private static final long ID = 77;
  static final RegionMemory BLANK = Rig.fullRegion(RegionLayout.FIRST_PAGES_BYTES);

  private record Done(long sequence, long sum) {}

  final SeededWire wire;
  final List<Node> nodes = new ArrayList<>();
  final long[] counters = new long[Shards.COUNT];
  ClusterMap map;
  private final Map<Long, Done> records = new HashMap<>();
  private int sessions;

  ScriptedCluster(long seed, int count) {
    wire = new SeededWire(seed);
    IntStream.range(0, count).forEach(i -> nodes.add(new Node(i + 1)));
    if (count > 1) {
      publish(shard -> nodes.get(shard % count));
    }
  }

  static byte[] keyOf(int shard) {
    ByteBuffer key = ByteBuffer.allocate(Integer.BYTES).order(LITTLE_ENDIAN);
    for (int i = 0; Shards.of(Hash.ofKey(key.putInt(0, i), 0, Integer.BYTES)) != shard; ) {
      i++;
    }
    return key.array();
  }

  ClusterView directory(String... seeds) {
    return new ClusterView(wire.loop, List.of(seeds), address -> () -> dial(address));
  }

  Session open(ClusterView directory) {
    return new Session(
        directory,
        new SessionSettings(TIMEOUT, 1, Sender.ignoringTurns(TurnObserver.NONE)),
        new SessionIdentity(Hash.mix(++sessions), 0));
  }

  Session connect(ClusterView directory) {
    Session session = open(directory);
    session.connect(failure -> assertNull(failure));
    wire.settle();
    return session;
  }

  /** Makes the next map, and gives it to the nodes that are running. A primary may be null. */
  void publish(IntFunction<Node> primaries) {
    long version = map == null ? 2 : map.version() + 1;
    List<Placement> shards = new ArrayList<>();
    for (int shard = 0; shard < Shards.COUNT; shard++) {
      long primary = primaries.apply(shard) == null ? Member.NONE : primaries.apply(shard).id;
      boolean same = map != null && map.shards().get(shard).primary() == primary;
      shards.add(
          same
              ? map.shards().get(shard)
              : new Placement(version, version, primary, Member.NONE, 1, List.of()));
    }
    List<Member> members = nodes.stream().filter(node -> node.member).map(Node::describe).toList();
    map = new ClusterMap(ID, version, 0, 0, 3, 1, members, shards);
    nodes.stream().filter(node -> node.member && !node.paused).forEach(node -> node.known = map);
  }

  void pass(long ms) {
    for (long i = 0; i < ms; i++) {
      wire.settle();
      wire.advance(MILLISECONDS.toNanos(1));
    }
    wire.settle();
  }

  int asked(Operation operation) {
    return nodes.stream().mapToInt(node -> node.asked.getOrDefault(operation, 0)).sum();
  }

  private CompletableFuture<Connection> dial(String address) {
    for (Node node : nodes) {
      if (node.address.equals(address) && node.starting) {
        return CompletableFuture.failedFuture(
            new DialException(DialException.Reason.STARTING, address + " is starting"));
      } else if (node.address.equals(address) && !node.dead) {
        CompletableFuture<Connection> dial = new CompletableFuture<>();
        node.run(() -> node.accept(dial));
        return dial;
      }
    }
    return CompletableFuture.failedFuture(
        new DialException(DialException.Reason.UNREACHABLE, address + " refused"));
  }

  final class Node {
    final long id;
    final Map<Operation, Integer> asked = new HashMap<>();
    final List<Channel> links = new ArrayList<>();
    String address;
    long cluster = ID;
    boolean member = true;
    boolean starting;
    long leaseNs = MILLISECONDS.toNanos(100);

    /** Null while it is alone. */
    ClusterMap known;

    /** What it answers to writes, if not OK. An interrupted one is done first. */
    Status refusal;

    int moved;
    private final Queue<Runnable> backlog = new ArrayDeque<>();
    private boolean paused;
    private boolean dead;

    Node(long id) {
      this.id = id;
      address = "node" + id + ":1";
    }

    void pause() {
      paused = true;
    }

    void kill() {
      dead = true;
      backlog.clear();
      cut();
    }

    void cut() {
      links.forEach(Channel::close);
      links.clear();
    }

    /** It learns the map before it serves, as a node whose lease has lapsed must. */
    void revive() {
      paused = false;
      dead = false;
      known = map;
      while (!backlog.isEmpty()) {
        backlog.remove().run();
      }
    }

    private Member describe() {
      return new Member(id, address, "", 1, 1, 1, 0, Member.State.UP, false, false, false);
    }

    private void run(Runnable work) {
      if (paused) {
        backlog.add(work);
      } else {
        work.run();
      }
    }

    private void accept(CompletableFuture<Connection> dial) {
      if (dial.isCancelled()) {
        return;
      }
      SeededWire.End[] link = wire.connect();
      Served served = new Served();
      served.channel = Channel.serving(wire.loop, link[1], served);
      links.add(served.channel);
      Greeting greeting =
          known == null
              ? Greeting.alone(id, new Roster(-id, List.of()))
              : new Greeting(
                  id, id, version(), new Roster(cluster, Roster.of(known).addressHashes()));
      dial.complete(
          new Connection(link[0], new Route(address, "memory", "", true), greeting.encode()));
    }

    private long version() {
      return known == null ? ClusterMap.FIRST_VERSION : known.version();
    }

    private final class Served implements Channel.Handler {
      Channel channel;

      @Override
      public boolean onFrame(long callId, ByteBuffer buffer, int offset, int length)
          throws ProtocolException {
        ByteBuffer copy =
            ByteBuffer.allocate(length).order(LITTLE_ENDIAN).put(0, buffer, offset, length);
        Request request = new Request().wrap(copy, 0, length);
        asked.merge(request.operation(), 1, Integer::sum);
        run(() -> answer(callId, request));
        return true;
      }

      @Override
      public void onWritable() {}

      @Override
      public void onClosed(IOException cause) {
        links.remove(channel);
      }

      private void answer(long callId, Request request) {
        int shard =
            Shards.of(Hash.ofKey(request.buffer(), request.keyOffset(), request.keyLength()));
        if (request.operation() == Operation.MAP) {
          reply(
              callId, Status.OK, version(), known == null ? new byte[0] : MapFormat.encode(known));
        } else if (request.operation() == Operation.LEASE) {
          ByteBuffer grant =
              ByteBuffer.allocate(LeaseGrant.BYTES + Long.BYTES).order(LITTLE_ENDIAN);
          LeaseGrant.put(grant, 0, leaseNs, version(), 0, 0);
          reply(callId, Status.OK, 0, grant.array());
        } else if (!serves(shard, request)) {
          moved++;
          reply(callId, Status.MOVED, version(), new byte[0]);
        } else if (request.operation() == Operation.GET) {
          reply(callId, Status.OK, id, new byte[0]);
        } else if (refusal == null) {
          reply(callId, Status.OK, increment(shard, request), new byte[0]);
        } else {
          if (refusal == Status.INTERRUPTED) {
            increment(shard, request);
          }
          reply(callId, refusal, version(), new byte[0]);
        }
      }

      private boolean serves(int shard, Request request) {
        if (known == null) {
          return true;
        }
        Placement placement = known.shards().get(shard);
        return placement.primary() == id
            && (!request.operation().isWrite() || request.mapVersion() >= placement.epoch());
      }

      private long increment(int shard, Request request) {
        Done done = records.get(request.writer());
        if (done == null || done.sequence < request.sequence()) {
          done = new Done(request.sequence(), ++counters[shard]);
          records.put(request.writer(), done);
        }
        return done.sum;
      }

      private void reply(long callId, Status status, long number, byte[] payload) {
        int at = channel.frame(callId, Reply.HEADER_BYTES + payload.length);
        channel.buffer().put(Reply.putHeader(channel.buffer(), at, status, number), payload);
      }
    }
  }
}
