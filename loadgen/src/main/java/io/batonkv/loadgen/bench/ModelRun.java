package io.batonkv.loadgen.bench;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.batonkv.client.internal.Session;
import io.batonkv.loadgen.load.DriverCounts;
import io.batonkv.loadgen.load.DriverShare;
import io.batonkv.loadgen.load.Experiment;
import io.batonkv.loadgen.load.LoadDriver;
import io.batonkv.loadgen.load.Loader;
import io.batonkv.loadgen.load.Plan;
import io.batonkv.loadgen.model.FixedGroups;
import io.batonkv.loadgen.model.Model;
import io.batonkv.loadgen.model.ModelNode;
import io.batonkv.loadgen.model.ModelSettings;
import io.batonkv.loadgen.model.TurnRecorder;
import io.batonkv.loadgen.report.Result;
import io.batonkv.loadgen.report.Units;
import io.batonkv.server.serve.NodeSettings;
import io.batonkv.transport.schedule.Gate;
import io.batonkv.transport.schedule.TurnObserver;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One run on the model fabric: one node and its clients, in virtual time. */
final class ModelRun {
  /** A signal waits for one batch of events, and this many take a few hundredths of a second. */
  private static final int EVENTS_AT_A_TIME = 100_000;

  private final RunSettings settings;
  private final ModelSettings hardware;
  private final RunProgress progress;
  private final Teardown teardown;
  private final Model model;

  ModelRun(RunSettings settings, ModelSettings hardware, RunProgress progress, Teardown teardown)
      throws Exception {
    this.settings = settings;
    this.hardware = hardware;
    this.progress = progress;
    this.teardown = teardown;
    NodeSettings node = requireNonNull(settings.ownNode());
    ModelSettings simulated =
        settings.schedule() == Schedule.STATELESS ? hardware.stateless() : hardware;
    model = teardown.open(() -> new Model(simulated, node, settings.plan().seed()));
  }

  Result execute(Experiment experiment) throws InterruptedException {
    Plan plan = settings.plan();
    progress.say(
        "modelling %,d links on %s, schedule %s",
        plan.clients(), hardware.nic().name(), settings.schedule().label());
    ModelNode node = model.addNode();
    TurnRecorder turns = new TurnRecorder(new DriverShare(0, 1), plan.clients());
    Function<TurnObserver, Gate.Factory> gates = gates();
    List<Session> sessions =
        Stream.generate(
                () -> model.connectClient(node, settings.session(gates.apply(turns.nextLink()))))
            .limit(plan.clients())
            .toList();
    LoadDriver driver = model.driver(experiment, sessions);
    await(driver.load(Loader.Mode.WRITE), "loading");
    await(model.takeLeases(sessions), "connecting");
    long total = plan.audits() ? await(driver.audit(), "adding up") : 0;
    ModelMeter meter = new ModelMeter(model.loop(), node, driver, sessions);
    DriverCounts counts = await(driver.measure(List.of(meter, turns)), "running");
    if (plan.audits()) {
      counts.verifyTotal(total, await(driver.audit(), "adding up"));
    }
    return DriverCounts.sum(
        plan,
        settings.setup(sessions.get(0).route()),
        List.of(counts),
        TurnRecorder.sum(List.of(turns)),
        new Result.Modelled(
            hardware.nic().name(),
            hardware.nodeCpuNs(),
            hardware.rails(),
            hardware.workers(),
            meter.missRatio(),
            meter.timeline()));
  }

  /** Makes the gates of each client, which decide when its link may post. */
  private Function<TurnObserver, Gate.Factory> gates() {
    if (settings.schedule() == Schedule.FIXED) {
      FixedGroups groups =
          new FixedGroups(
              model.loop(), FixedGroups.SCALERPC_GROUP_SIZE, FixedGroups.SCALERPC_SLICE_NS);
      return groups::gates;
    }
    return observer -> settings.schedule().gates(model.random(), observer);
  }

  private <T extends @Nullable Object> T await(CompletableFuture<T> work, String stage)
      throws InterruptedException {
    long startNs = model.nowNs();
    long saidAtNs = System.nanoTime();
    while (!work.isDone()) {
      teardown.use(() -> model.advance(work, EVENTS_AT_A_TIME));
      if (System.nanoTime() - saidAtNs >= SECONDS.toNanos(1)) {
        saidAtNs = System.nanoTime();
        progress.say(
            "%s: %s of virtual time", stage, Units.time((double) (model.nowNs() - startNs) / 1e3));
      }
    }
    return work.join();
  }
}
