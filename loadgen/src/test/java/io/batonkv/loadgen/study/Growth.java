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
import io.batonkv.loadgen.model.Model;
import io.batonkv.loadgen.model.ModelCluster;
import io.batonkv.loadgen.model.ModelSettings;
import io.batonkv.loadgen.model.NicProfile;
import io.batonkv.loadgen.model.ScriptedModel;
import io.batonkv.loadgen.report.Figure;
import io.batonkv.loadgen.report.Result;
import io.batonkv.loadgen.report.Turns;
import io.batonkv.transport.schedule.ScheduleSettings;
import java.io.IOException;
import java.util.List;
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

  /** The second rate includes the warm-up, in which the nodes try a window. */
  record Point(Result measured, double opsPerSecondFromStart) {}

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
            warmupHits * nic.hitNs(),
            hits * nic.hitNs(),
            Plan.UNLIMITED,
            Plan.CLOSED_LOOP,
            Plan.Arrivals.POISSON,
            0,
            false,
            1);
    try (ScriptedModel model =
        new ScriptedModel(
            new ModelSettings(nic),
            NodeSizing.fittedTo(plan).schedule(ScheduleSettings.AUTO).build(),
            1)) {
      ModelCluster cluster = new ModelCluster(model, nodes);
      List<Session> sessions =
          Stream.generate(() -> cluster.connect(model.addClient())).limit(plan.clients()).toList();
      LoadDriver driver = model.driver(plan, sessions);
      model.await(driver.load(Loader.Mode.WRITE));
      long startNs = model.nowNs();
      Result.Setup setup =
          new Result.Setup(
              Model.FABRIC,
              "",
              Figure.MODELLED,
              "c",
              "",
              "",
              0,
              0,
              0,
              0,
              "",
              0,
              false,
              Result.Setup.BATON,
              false,
              0);
      Result result =
          DriverCounts.sum(
              plan, setup, List.of(model.await(driver.measure(List.of()))), Turns.NONE, null);
      assertEquals(0, result.faults().errors(), result.faults().firstError());
      assertEquals(0, result.gets().misses(), "GETs that found nothing");
      assertEquals(0, cluster.misrouted(), "operations at a node that is not their primary");
      return new Point(
          result, 1e9 * (double) driver.operations() / (double) (model.nowNs() - startNs));
    }
  }
}
