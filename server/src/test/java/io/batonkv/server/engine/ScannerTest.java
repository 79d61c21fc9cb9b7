package io.batonkv.server.engine;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.client.internal.Call;
import io.batonkv.client.internal.ScanCursor;
import io.batonkv.client.internal.Session;
import io.batonkv.client.internal.SessionIdentity;
import io.batonkv.client.internal.SessionSettings;
import io.batonkv.protocol.map.Greeting;
import io.batonkv.protocol.map.Roster;
import io.batonkv.protocol.region.Item;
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
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Scans over nodes that hold the same keys in tables of different shapes. */
class ScannerTest {
  private static final ByteBuffer VALUE = ByteBuffer.allocate(400);

  /** Of every length up to past the hash's stripe. */
  private static final List<String> KEYS =
      IntStream.range(0, 6000).mapToObj(i -> i + "x".repeat(i % 70)).sorted().toList();

  private final SeededWire wire = new SeededWire(1);
  private final List<Shaped> nodes = new ArrayList<>();
  private final List<String> seen = new ArrayList<>();

  @AfterEach
  void close() {
    nodes.forEach(node -> node.contents.forEach(WorkerState::close));
  }

  @Test
  void eachKeyComesOnceThoughEveryPageIsFromAnotherNodeServingOtherShards() {
    nodes.addAll(List.of(new Shaped(1, 1 << 18), new Shaped(3, 8 << 20), new Shaped(2, 256 << 20)));
    SplittableRandom random = new SplittableRandom(1);
    ScanCursor cursor = new ScanCursor(new byte[0]);
    // The first pages split the shards no further than they must, so that some end in mid-range.
    for (int page = 0; !cursor.isAtEnd(); page++) {
      Shaped node = nodes.get(page % 2 == 0 ? 0 : random.nextInt(nodes.size()));
      int closed = page % 5 == 4 ? random.nextInt(7) : -1;
      node.serve(shard -> shard % 7 != closed);
      node.call(cursor::prepare, done -> cursor.advance(done, this::see));
    }

    assertEquals(KEYS, seen.stream().sorted().toList());
  }

  @Test
  void shardsThatANodeOnlyHoldsAreLeftOutAndWaitedFor() {
    Shaped node = new Shaped(1, 8 << 20);
    nodes.add(node);
    node.serve(shard -> shard >= 100);
    ScanCursor cursor = new ScanCursor(new byte[] {'1', '2'});
    while (seen.isEmpty()) {
      node.call(cursor::prepare, done -> cursor.advance(done, this::see));
    }
    assertTrue(seen.stream().allMatch(key -> shardOf(item(key)) >= 100));
    assertTrue(node.call(cursor::prepare, done -> {}).contains("no node is serving shard 0"));
    node.serve(shard -> true);
    while (!cursor.isAtEnd()) {
      assertNull(node.call(cursor::prepare, done -> cursor.advance(done, this::see)));
    }

    assertEquals(
        KEYS.stream().filter(key -> key.startsWith("12")).toList(),
        seen.stream().sorted().toList());
  }

  @SuppressWarnings("UnusedVariable") // It is a visitor.
  private void see(byte[] key, byte[] value, long version, long expiresAtMs) {
    seen.add(new String(key, ISO_8859_1));
  }

  private static Item item(String key) {
    ByteBuffer bytes = ByteBuffer.wrap(key.getBytes(ISO_8859_1)).order(LITTLE_ENDIAN);
    return new Item().key(bytes, 0, key.length()).value(VALUE, 0, VALUE.capacity()).stamp(1, 0);
  }

  private static int shardOf(Item item) {
    return Shards.of(item.keyHash());
  }

  private interface Reader {
    void read(Call done) throws ProtocolException;
  }

  /** A node with every key, and a session of its own. */
  private final class Shaped {
    final List<WorkerState> contents = new ArrayList<>();
    private final List<Store> stores = new ArrayList<>();
    private final List<Worker> allWorkers = new ArrayList<>();
    private final Session session;

    Shaped(int workers, long regionBytes) {
      StoreSettings settings = new StoreSettings(workers, new Capacity(1L << 30), 1, () -> 1);
      Region region = Tables.region(regionBytes, workers, 1);
      IntStream.range(0, workers).forEach(i -> contents.add(new WorkerState(new Table(region, i))));
      KEYS.stream()
          .map(ScannerTest::item)
          .forEach(
              item ->
                  contents
                      .get(WorkerState.ownerOf(shardOf(item), workers))
                      .table()
                      .put(item.keyHash(), item));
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
        ServingState authority =
            stores.get(WorkerState.ownerOf(shard, stores.size())).servingState();
        if (shards.test(shard)) {
          authority.open(shard, 1);
        } else {
          authority.close(shard);
        }
      }
    }

    /** Returns why it failed, or null. */
    String call(Consumer<Call> setUp, Reader reader) {
      CompletableFuture<String> outcome = new CompletableFuture<>();
      Call call =
          new Call(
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
      setUp.accept(call);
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
}
