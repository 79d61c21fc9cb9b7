package io.batonkv.server.engine;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;

import io.batonkv.client.internal.Call;
import io.batonkv.client.internal.RangeCursor;
import io.batonkv.client.internal.Session;
import io.batonkv.client.internal.SessionIdentity;
import io.batonkv.client.internal.SessionSettings;
import io.batonkv.protocol.access.Rights;
import io.batonkv.protocol.map.Greeting;
import io.batonkv.protocol.map.Roster;
import io.batonkv.protocol.wire.Item;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.server.log.Log;
import io.batonkv.server.serve.Worker;
import io.batonkv.server.serve.WorkerLimits;
import io.batonkv.server.table.Region;
import io.batonkv.server.table.Table;
import io.batonkv.server.table.Tables;
import io.batonkv.transport.connect.Connection;
import io.batonkv.transport.connect.Route;
import io.batonkv.transport.link.SeededWire;
import io.batonkv.transport.rpc.Batching;
import io.batonkv.transport.schedule.ScheduleSettings;
import io.batonkv.transport.schedule.Scheduler;
import io.batonkv.transport.schedule.Sender;
import io.batonkv.transport.schedule.TurnObserver;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.IntPredicate;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/** A node with a table of some shape, all of {@link #KEYS}, and a session of its own. */
final class ShapedNode implements AutoCloseable {
  private static final ByteBuffer VALUE = ByteBuffer.allocate(400);

  /** Of every length up to past the hash's stripe. */
  static final List<String> KEYS =
      IntStream.range(0, 6000).mapToObj(i -> i + "x".repeat(i % 70)).sorted().toList();

  static Item item(String key) {
    ByteBuffer bytes = ByteBuffer.wrap(key.getBytes(ISO_8859_1)).order(LITTLE_ENDIAN);
    return new Item().key(bytes, 0, key.length()).value(VALUE, 0, VALUE.capacity()).stamp(1, 0);
  }

  static int shardOf(Item item) {
    return Shards.of(item.keyHash());
  }

  interface Reader {
    void read(Call done) throws ProtocolException;
  }

  private final SeededWire wire = new SeededWire(1);
  final Capacity capacity;

  final List<WorkerState> contents = new ArrayList<>();
  private final List<Store> stores = new ArrayList<>();
  private final List<Worker> allWorkers = new ArrayList<>();
  private final Session session;

  ShapedNode(int workers, long regionBytes) {
    this(workers, regionBytes, 1L << 30, state -> {});
  }

  /** {@code setUp} may add to each worker's state before its store starts. */
  ShapedNode(int workers, long regionBytes, long maxData, Consumer<WorkerState> setUp) {
    capacity = new Capacity(maxData);
    StoreSettings settings = new StoreSettings(workers, capacity, 1, () -> 1);
    Region region = Tables.region(regionBytes, workers, 1);
    IntStream.range(0, workers).forEach(i -> contents.add(new WorkerState(new Table(region, i))));
    KEYS.stream().map(ShapedNode::item).forEach(item -> tableOf(item).put(item.keyHash(), item));
    contents.forEach(setUp);
    for (int i = 0; i < workers; i++) {
      WorkerCounters counters = new WorkerCounters();
      stores.add(new Store(wire.loop, i, contents.get(i), Log.NONE, settings, counters));
      allWorkers.add(
          new Worker(
              wire.loop,
              () -> {},
              stores.get(i),
              counters,
              allWorkers,
              workers,
              WorkerLimits.unlimited(Batching.DEFAULT)));
    }
    session =
        new Session(
            wire.loop,
            this::dial,
            new SessionSettings(Duration.ofMillis(1), 1, Sender.ignoringTurns(TurnObserver.NONE)),
            new SessionIdentity(1, 0));
  }

  void serve(IntPredicate shards) {
    for (int shard = 0; shard < Shards.COUNT; shard++) {
      ServingState authority = stores.get(WorkerState.ownerOf(shard, stores.size())).servingState();
      if (shards.test(shard)) {
        authority.open(shard, 1);
      } else {
        authority.close(shard);
      }
    }
  }

  RangeCursor range(String from, String to, boolean reverse, long limit) {
    return new RangeCursor(
        session,
        from.getBytes(ISO_8859_1),
        to == null ? null : to.getBytes(ISO_8859_1),
        reverse,
        limit);
  }

  /** Runs a round of a range, and adds the keys that it gives. Returns why it failed, or null. */
  String round(RangeCursor cursor, List<String> keys) {
    List<RangeCursor.Page> pages = new ArrayList<>();
    List<Supplier<String>> calls = new ArrayList<>();
    cursor.prepare(
        () -> {
          CompletableFuture<String> outcome = new CompletableFuture<>();
          Call call = newCall(done -> pages.add(RangeCursor.Page.of(done)), outcome);
          calls.add(() -> run(call, outcome));
          return call;
        });
    for (Supplier<String> call : calls) {
      String failure = call.get();
      if (failure != null) {
        return failure;
      }
    }
    assertDoesNotThrow(() -> cursor.advance(pages))
        .forEach(row -> keys.add(new String(row.key(), ISO_8859_1)));
    return null;
  }

  void buildIndexes() {
    RangeCursor cursor = range("", null, false, 1);
    while (!cursor.isAtEnd()) {
      round(cursor, new ArrayList<>());
    }
  }

  Table tableOf(Item key) {
    return contents.get(WorkerState.ownerOf(shardOf(key), contents.size())).table();
  }

  /** Returns why it failed, or null. */
  String call(Consumer<Call> setUp, Reader reader) {
    CompletableFuture<String> outcome = new CompletableFuture<>();
    Call call = newCall(reader, outcome);
    setUp.accept(call);
    return run(call, outcome);
  }

  @Override
  public void close() {
    contents.forEach(WorkerState::close);
  }

  private static Call newCall(Reader reader, CompletableFuture<String> outcome) {
    return new Call(
        done -> {
          try {
            if (done.failure() == null) {
              reader.read(done);
            }
            outcome.complete(done.failure() == null ? null : done.failure().message());
          } catch (ProtocolException e) {
            outcome.completeExceptionally(e);
          }
        });
  }

  private String run(Call call, CompletableFuture<String> outcome) {
    session.submit(call);
    while (!outcome.isDone()) {
      if (!wire.step() && allWorkers.stream().mapToInt(Worker::poll).sum() == 0) {
        wire.advance(100_000);
      }
    }
    return outcome.join();
  }

  private CompletableFuture<Connection> dial() {
    SeededWire.End[] link = wire.connect();
    allWorkers
        .get(0)
        .serve(
            link[1],
            Rights.ALL,
            new Scheduler(ScheduleSettings.OFF).addWorker(wire.loop, Runnable::run),
            null,
            () -> {});
    return CompletableFuture.completedFuture(
        new Connection(
            link[0],
            new Route("the node", "memory", "", true),
            Greeting.alone(1, new Roster(1, List.of())).encode()));
  }
}
