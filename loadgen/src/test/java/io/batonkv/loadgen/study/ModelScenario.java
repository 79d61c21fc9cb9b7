package io.batonkv.loadgen.study;

import static org.junit.jupiter.api.Assertions.assertEquals;

import io.batonkv.client.internal.Session;
import io.batonkv.loadgen.bench.NodeSizing;
import io.batonkv.loadgen.load.DriverCounts;
import io.batonkv.loadgen.load.LoadDriver;
import io.batonkv.loadgen.load.Loader;
import io.batonkv.loadgen.load.Plan;
import io.batonkv.loadgen.load.Workload;
import io.batonkv.loadgen.model.Model;
import io.batonkv.loadgen.model.ModelNode;
import io.batonkv.loadgen.model.ModelSettings;
import io.batonkv.loadgen.model.NicProfile;
import io.batonkv.loadgen.model.ScriptedModel;
import io.batonkv.loadgen.report.Figure;
import io.batonkv.loadgen.report.Result;
import io.batonkv.loadgen.report.Turns;
import io.batonkv.transport.schedule.ScheduleSettings;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/**
 * One modelled experiment on scheduling: workload C with 16 B values, and times in the NIC's hit
 * times.
 */
final class ModelScenario implements AutoCloseable {
  private static final int KEYS = 10_000;
  static final Result.Setup SETUP =
      new Result.Setup(
          Model.FABRIC,
          "",
          Figure.MODELLED,
          "c",
          "",
          "",
          KEYS,
          16,
          0,
          0,
          "",
          0,
          true,
          Result.Setup.BATON,
          false,
          0);

  final ScriptedModel model;
  final NicProfile nic;
  final ModelNode node;
  private final List<LoadDriver> drivers = new ArrayList<>();

  ModelScenario(NicProfile nic, ScheduleSettings schedule) throws IOException {
    this.nic = nic;
    model =
        new ScriptedModel(
            new ModelSettings(nic),
            NodeSizing.fittedTo(plan(1, 1, 0, 0, 0)).schedule(schedule).build(),
            1);
    node = model.addNode();
    // Through a node of its own, so that the one under study starts cold.
    model.await(
        model
            .driver(plan(1, 1, 0, 0, 0), model.connectClients(model.addNode(), 1))
            .load(Loader.Mode.WRITE));
  }

  /** Operations a second when every one is a hit: more than any schedule can give. */
  double peak() {
    return 1e9 / (double) nic.hitNs();
  }

  Plan plan(int links, int depth, long rate, long warmupHits, long hits) {
    Workload c = Workload.of("c");
    return new Plan(
        c.mix(),
        c.distribution(),
        KEYS,
        16,
        links,
        depth,
        warmupHits * nic.hitNs(),
        hits * nic.hitNs(),
        Plan.UNLIMITED,
        rate,
        Plan.Arrivals.POISSON,
        0,
        false,
        drivers.size());
  }

  CompletableFuture<DriverCounts> start(Plan plan, List<Session> sessions) {
    LoadDriver driver = model.driver(plan, sessions);
    drivers.add(driver);
    return driver.measure(List.of());
  }

  /** Adds links that always have their depth in flight. */
  CompletableFuture<DriverCounts> saturate(ModelNode target, int links, int depth) {
    return start(
        plan(links, depth, Plan.CLOSED_LOOP, 0, 1L << 40), model.connectClients(target, links));
  }

  Result result(Plan plan, List<CompletableFuture<DriverCounts>> parts) {
    Result result =
        DriverCounts.sum(plan, SETUP, parts.stream().map(model::await).toList(), Turns.NONE, null);
    assertEquals(0, result.faults().errors(), result.faults().firstError());
    return result;
  }

  /** Runs for so many hit times, and returns the throughput as a share of the peak. */
  double run(long hits) {
    long before = operations();
    model.runUntil(model.nowNs() + hits * nic.hitNs());
    return (double) (operations() - before) / (double) hits;
  }

  private long operations() {
    return drivers.stream().mapToLong(LoadDriver::operations).sum();
  }

  @Override
  public void close() throws IOException {
    model.close();
  }
}
