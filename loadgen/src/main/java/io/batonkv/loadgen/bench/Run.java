package io.batonkv.loadgen.bench;

import io.batonkv.client.BatonClient;
import io.batonkv.loadgen.load.BlockingCaller;
import io.batonkv.loadgen.load.DriverCounts;
import io.batonkv.loadgen.load.DriverShare;
import io.batonkv.loadgen.load.Experiment;
import io.batonkv.loadgen.load.LoadDriver;
import io.batonkv.loadgen.load.Loader;
import io.batonkv.loadgen.load.Plan;
import io.batonkv.loadgen.model.CacheReplay;
import io.batonkv.loadgen.model.ModelSettings;
import io.batonkv.loadgen.model.TurnRecorder;
import io.batonkv.loadgen.report.Result;
import io.batonkv.loadgen.report.Turns;
import io.batonkv.server.serve.NodeSettings;
import io.batonkv.transport.connect.Route;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.Writer;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/** One run from start to end: connect every link, load the keys, warm up, measure. */
public final class Run {
  private final RunSettings settings;
  private final Plan plan;
  private final RunProgress progress;
  private final List<DriverThread> threads = new ArrayList<>();

  private Run(RunSettings settings, RunProgress progress) {
    this.settings = settings;
    this.progress = progress;
    plan = settings.plan();
  }

  /** Leaves no thread, link or file behind, however it ends. */
  public static Result execute(RunSettings settings, PrintWriter out) throws Exception {
    return execute(settings, 1, out);
  }

  /**
   * If the settings give the run a real node of its own, it starts a cluster of {@code ownNodes}.
   */
  public static Result execute(RunSettings settings, int ownNodes, PrintWriter out)
      throws Exception {
    return execute(settings, ownNodes, new Experiment(settings.plan()), out);
  }

  /** A run that prints no progress, and ends early if it is slower than the given rate. */
  public static Result trial(RunSettings settings, double hopelessOpsPerSecond) throws Exception {
    Experiment experiment = new Experiment(settings.plan(), hopelessOpsPerSecond);
    return execute(settings, 1, experiment, new PrintWriter(Writer.nullWriter()));
  }

  private static Result execute(
      RunSettings settings, int ownNodes, Experiment experiment, PrintWriter out) throws Exception {
    RunProgress progress = new RunProgress(out);
    ModelSettings model = settings.model();
    try (Teardown teardown = new Teardown()) {
      return model == null
          ? new Run(settings, progress).execute(ownNodes, experiment, teardown)
          : new ModelRun(settings, model, progress, teardown).execute(experiment);
    }
  }

  private Result execute(int ownNodes, Experiment experiment, Teardown teardown) throws Exception {
    NodeSettings ownNode = settings.ownNode();
    List<InetSocketAddress> nodes =
        ownNode == null ? settings.nodes() : start(ownNode, ownNodes, teardown);
    return settings.clientSettings().blocking()
        ? call(nodes, experiment, teardown)
        : drive(nodes, experiment, teardown);
  }

  private Result drive(List<InetSocketAddress> nodes, Experiment experiment, Teardown teardown)
      throws Exception {
    CacheReplay replay =
        settings.replayEntries() == RunSettings.NO_REPLAY
            ? null
            : new CacheReplay(settings.replayEntries());
    Route route = prepare(nodes, experiment, replay, teardown);
    long total = plan.audits() ? audit() : 0;

    List<DriverCounts> perDriver =
        progress.awaitLoad(
            onAll(DriverThread::measure),
            plan.warmupNs(),
            () -> sum(LoadDriver::operations),
            () -> sum(LoadDriver::faults));
    if (plan.audits()) {
      perDriver.get(0).verifyTotal(total, audit());
    }
    Result.Setup setup = settings.setup(route);
    return DriverCounts.sum(
        plan,
        setup,
        perDriver,
        setup.seesLinks()
            ? TurnRecorder.sum(threads.stream().map(DriverThread::turns).toList())
            : Turns.NONE,
        replay == null ? null : replay.result());
  }

  /** Drivers load the keys, in batches, and are gone before the callers connect. */
  private Result call(List<InetSocketAddress> nodes, Experiment experiment, Teardown teardown)
      throws Exception {
    Route route;
    long total;
    try (Teardown loading = new Teardown()) {
      route = prepare(nodes, experiment, null, loading);
      total = plan.audits() ? audit() : 0;
    }
    BatonClient.Builder client = settings.client(nodes, route.fabric());
    List<BlockingCaller> callers = new ArrayList<>();
    for (int index = 0; index < plan.clients(); index++) {
      DriverShare share = new DriverShare(index, plan.clients());
      callers.add(teardown.open(() -> new BlockingCaller(client.connect(), experiment, share)));
    }

    List<DriverCounts> perDriver =
        progress.awaitLoad(
            callers.stream().map(BlockingCaller::measure).toList(),
            plan.warmupNs(),
            () -> callers.stream().mapToLong(BlockingCaller::operations).sum(),
            () -> callers.stream().mapToLong(BlockingCaller::faults).sum());
    if (plan.audits()) {
      startDrivers(nodes, experiment, null, teardown);
      perDriver.get(0).verifyTotal(total, audit());
    }
    return DriverCounts.sum(plan, settings.setup(route), perDriver, Turns.NONE, null);
  }

  /** Starts the driver threads, connects their links and loads the keys. */
  private Route prepare(
      List<InetSocketAddress> nodes,
      Experiment experiment,
      @Nullable CacheReplay replay,
      Teardown teardown)
      throws Exception {
    Route route = startDrivers(nodes, experiment, replay, teardown);
    if (settings.clientSettings().loads()) {
      progress.say("loading %,d keys", plan.keys());
      Loader.Mode mode =
          settings.ownNode() == null ? Loader.Mode.READ_THEN_WRITE : Loader.Mode.WRITE;
      progress.await(
          onAll(thread -> thread.load(mode)),
          () -> progress.say("loaded %,d of %,d keys", sum(LoadDriver::keysLoaded), plan.keys()));
    } else {
      progress.await(onAll(thread -> thread.load(Loader.Mode.CHECK)), () -> {});
    }
    if (isCluster()) {
      connectToPrimaries();
    }
    return route;
  }

  private Route startDrivers(
      List<InetSocketAddress> nodes,
      Experiment experiment,
      @Nullable CacheReplay replay,
      Teardown teardown)
      throws Exception {
    threads.clear();
    for (int index = 0; index < settings.threads(); index++) {
      DriverShare share = new DriverShare(index, settings.threads());
      threads.add(
          teardown.open(() -> new DriverThread(settings, nodes, experiment, share, replay)));
    }
    return connect();
  }

  private long audit() throws ExecutionException, InterruptedException {
    progress.say("adding up %,d accounts", plan.keys());
    return progress.await(onAll(DriverThread::audit), () -> {}).stream().reduce(0L, Long::sum);
  }

  private List<InetSocketAddress> start(NodeSettings node, int count, Teardown teardown)
      throws Exception {
    progress.say("starting %s of its own", count == 1 ? "a node" : count + " nodes");
    return OwnCluster.start(node, count, teardown);
  }

  private Route connect() throws IOException, ExecutionException, InterruptedException {
    AtomicInteger connected = new AtomicInteger();
    progress.await(
        onAll(thread -> thread.connect(connected)),
        () -> progress.say("connected %,d of %,d clients", connected.get(), plan.clients()));
    Route route = alikeRoutes().get(0);
    progress.say("connected to %s on %s: %s", route.node(), route.fabric(), route.reason());
    return route;
  }

  /** Called after loading, when every thread has the cluster map. */
  private void connectToPrimaries() throws IOException, ExecutionException, InterruptedException {
    AtomicInteger connected = new AtomicInteger();
    progress.await(
        onAll(thread -> thread.connectToPrimaries(connected)),
        () ->
            progress.say(
                "connected %,d of %,d clients to every node", connected.get(), plan.clients()));
    // Routes cannot be told apart by name, since a seed keeps the one that the user gave it.
    int links = alikeRoutes().size();
    progress.say("a cluster: %,d links to %,d nodes", links, links / plan.clients());
  }

  private boolean isCluster() {
    return threads.stream().allMatch(DriverThread::seesCluster);
  }

  /** With {@code auto}, late links can fall back when early ones have used up a device. */
  private List<Route> alikeRoutes() throws IOException {
    List<Route> routes = threads.stream().flatMap(thread -> thread.routes().stream()).toList();
    Route first = routes.get(0);
    boolean cluster = isCluster();
    for (Route other : routes) {
      if (!other.fabric().equals(first.fabric())
          || !(cluster || other.node().equals(first.node()))) {
        throw new IOException(
            "links went different ways, to "
                + describe(first)
                + " and to "
                + describe(other)
                + ": name one with --nodes and --fabric");
      }
    }
    return routes;
  }

  private static String describe(Route route) {
    return route.node() + " on " + route.fabric() + " (" + route.reason() + ")";
  }

  private <T> List<CompletableFuture<T>> onAll(Function<DriverThread, CompletableFuture<T>> work) {
    return threads.stream().map(work).toList();
  }

  private long sum(ToLongFunction<LoadDriver> counter) {
    return threads.stream().mapToLong(thread -> thread.count(counter)).sum();
  }
}
