package io.batonkv.loadgen.study;

import static org.junit.jupiter.api.Assertions.assertEquals;

import io.batonkv.client.internal.Session;
import io.batonkv.loadgen.bench.NodeSizing;
import io.batonkv.loadgen.load.Distribution;
import io.batonkv.loadgen.load.DriverCounts;
import io.batonkv.loadgen.load.LoadDriver;
import io.batonkv.loadgen.load.Loader;
import io.batonkv.loadgen.load.Plan;
import io.batonkv.loadgen.load.Workload;
import io.batonkv.loadgen.model.ModelCluster;
import io.batonkv.loadgen.model.ModelSettings;
import io.batonkv.loadgen.model.NicProfile;
import io.batonkv.loadgen.model.ScriptedModel;
import io.batonkv.loadgen.report.Result;
import io.batonkv.loadgen.report.Turns;
import io.batonkv.transport.schedule.ScheduleSettings;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

/**
 * GETs of uniform keys on a cluster, with default scheduling. Only the number of clients grows with
 * the number of nodes. Each has a NIC of its own, and a link to every node.
 *
 * @param depth a client's GETs in flight, over all its links
 * @param warmupHits in the NIC's hit times, as is the measured time
 */
record Growth(NicProfile nic, int keys, int clientsPerNode, int depth, long warmupHits, long hits) {
  private static final int VALUE_BYTES = 16;

  private static final int MOST_WARMUPS = 20;

  /**
   * The rate is of a time soon after the warm-up, which ends early once all nodes use datagrams.
   */
  record Point(double opsPerSecond, long warmupNs) {}

  /** Fails if any call does, or goes to a node that is not its shard's primary. */
  Point on(int nodes) throws IOException {
    Plan plan =
        new Plan(
            Workload.of("c").mix(),
            Distribution.UNIFORM,
            keys,
            VALUE_BYTES,
            clientsPerNode * nodes,
            depth,
            0,
            Plan.UNLIMITED,
            Plan.UNLIMITED,
            Plan.CLOSED_LOOP,
            Plan.Arrivals.POISSON,
            0,
            false,
            1);
    try (ScriptedModel model =
        new ScriptedModel(
            new ModelSettings(
                nic,
                ModelLoad.CPU_NS,
                1,
                ModelLoad.WORKERS,
                ModelSettings.DEFAULT_RPC_COST,
                1,
                ModelSettings.Noise.DEFAULT),
            NodeSizing.fittedTo(plan).schedule(ScheduleSettings.AUTO).build(),
            1)) {
      ModelCluster cluster = new ModelCluster(model, nodes);
      List<Session> sessions =
          Stream.generate(() -> cluster.connect(model.addClient())).limit(plan.clients()).toList();
      LoadDriver driver = model.driver(plan, sessions);
      model.await(driver.load(Loader.Mode.WRITE));
      CompletableFuture<DriverCounts> counts = driver.measure(List.of());
      long startNs = model.nowNs();
      // Calls gather at the slowest node, so nodes that thrash find it out only a few at a time.
      long settleHits =
          plan.clients() > nic.cacheEntries() ? MOST_WARMUPS * warmupHits : warmupHits;
      while (model.nowNs() - startNs < settleHits * nic.hitNs() && !allUseDatagrams(cluster)) {
        model.runUntil(model.nowNs() + hits / 4 * nic.hitNs());
      }
      long settledNs = model.nowNs() - startNs;
      model.runUntil(model.nowNs() + hits * nic.hitNs());
      long before = driver.operations();
      model.runUntil(model.nowNs() + hits * nic.hitNs());
      double opsPerSecond =
          1e9 * (double) (driver.operations() - before) / (double) (hits * nic.hitNs());
      driver.stop();

      Result result =
          DriverCounts.sum(
              plan, ModelScenario.SETUP, List.of(model.await(counts)), Turns.NONE, null);
      assertEquals(0, result.faults().errors(), result.faults().firstError());
      assertEquals(0, result.gets().misses(), "GETs that found nothing");
      assertEquals(0, cluster.misrouted(), "operations at a node that is not their primary");
      return new Point(opsPerSecond, settledNs);
    }
  }

  private static boolean allUseDatagrams(ModelCluster cluster) {
    return cluster.nodes().stream()
        .allMatch(node -> node.rails().all().get(0).scheduler().usesDatagrams());
  }
}
