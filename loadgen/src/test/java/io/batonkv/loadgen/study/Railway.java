package io.batonkv.loadgen.study;

import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.client.internal.Call;
import io.batonkv.client.internal.Session;
import io.batonkv.loadgen.load.Distribution;
import io.batonkv.loadgen.load.DriverCounts;
import io.batonkv.loadgen.load.LoadDriver;
import io.batonkv.loadgen.load.Loader;
import io.batonkv.loadgen.load.Plan;
import io.batonkv.loadgen.load.Workload;
import io.batonkv.loadgen.model.ModelNode;
import io.batonkv.loadgen.model.ModelSettings;
import io.batonkv.loadgen.model.NicProfile;
import io.batonkv.loadgen.model.ScriptedModel;
import io.batonkv.loadgen.report.Result;
import io.batonkv.loadgen.report.Turns;
import io.batonkv.server.serve.NodeSettings;
import io.batonkv.server.serve.Rails;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.ToLongFunction;
import java.util.function.UnaryOperator;
import org.HdrHistogram.Histogram;

/** A modelled node with several rails, and groups of verifying clients that load it. */
final class Railway implements AutoCloseable {
  /** Closed-loop clients, with keys that they share with every other group of that value size. */
  record Load(String workload, int valueBytes, int clients, int depth) {}

  private static final int KEYS = 32;
  private static final long WARMUP_HITS = 200_000;

  final ScriptedModel model;
  final ModelNode node;
  private final NicProfile nic;
  private final long hits;
  private long seed;

  /** Each load is measured for so many of the NIC's hit times. */
  Railway(NicProfile nic, int rails, long hits) throws IOException {
    this.nic = nic;
    this.hits = hits;
    model =
        new ScriptedModel(
            new ModelSettings(nic, ModelSettings.UNLIMITED_CPU, rails),
            NodeSettings.builder().port(0).maxData(256 << 20).regionSize(32 << 20).build(),
            1);
    node = model.addNode();
  }

  /** One client's operations a second on 1 MiB values. */
  static double striping(NicProfile nic, int rails, String workload, int depth, long hits)
      throws IOException {
    try (Railway railway = new Railway(nic, rails, hits)) {
      return railway.run(new Load(workload, 1 << 20, 1, depth)).opsPerSecond();
    }
  }

  /** The p99 in microseconds of a client of small values, beside a load that has other keys. */
  static double smallP99(NicProfile nic, int rails, Load beside, long hits) throws IOException {
    try (Railway railway = new Railway(nic, rails, hits)) {
      Session small = railway.model.addClient().connect(railway.node);
      ByteBuffer key = ByteBuffer.wrap(new byte[] {1});
      railway.call(small, call -> call.put(key, ByteBuffer.allocate(64), 0));
      CompletableFuture<Result> heavy = railway.start(beside);
      railway.model.runUntil(railway.model.nowNs() + WARMUP_HITS * nic.hitNs());
      Histogram latencyNs = new Histogram(3);
      while (!heavy.isDone()) {
        long startNs = railway.model.nowNs();
        assertTrue(railway.call(small, call -> call.get(key)).found());
        latencyNs.recordValue(railway.model.nowNs() - startNs);
      }
      return (double) latencyNs.getValueAtPercentile(99) / 1e3;
    }
  }

  Result run(Load load) {
    return model.await(start(load));
  }

  /** Loads the keys first. The result fails if any caller saw an error or a wrong value. */
  CompletableFuture<Result> start(Load load) {
    Plan plan =
        new Plan(
            Workload.of(load.workload()).mix(),
            Distribution.UNIFORM,
            KEYS,
            load.valueBytes(),
            load.clients(),
            load.depth(),
            WARMUP_HITS * nic.hitNs(),
            hits * nic.hitNs(),
            Plan.UNLIMITED,
            Plan.CLOSED_LOOP,
            Plan.Arrivals.POISSON,
            0,
            true,
            ++seed);
    LoadDriver driver = model.driver(plan, model.connectClients(node, load.clients()));
    model.await(driver.load(Loader.Mode.WRITE));
    return driver
        .measure(List.of())
        .thenApply(
            tally -> {
              Result result =
                  DriverCounts.sum(plan, ModelScenario.SETUP, List.of(tally), Turns.NONE, null);
              assertFalse(result.faults().any(), result.faults()::toString);
              return result;
            });
  }

  /** Runs one call to its end. Its value is no longer there to read. */
  Call call(Session session, UnaryOperator<Call> setUp) {
    CompletableFuture<Call> done = new CompletableFuture<>();
    session.submit(setUp.apply(new Call(done::complete)));
    Call call = model.await(done);
    assertNull(call.failure());
    return call;
  }

  List<Long> perRail(ToLongFunction<Rails.Rail> count) {
    return node.rails().all().stream().map(count::applyAsLong).toList();
  }

  long moves() {
    return node.rails().all().stream().mapToLong(Rails.Rail::moves).sum();
  }

  @Override
  public void close() throws IOException {
    model.close();
  }
}
