package io.batonkv.loadgen.cli;

import static java.util.Objects.requireNonNullElse;

import io.batonkv.client.internal.wire.Limits;
import io.batonkv.loadgen.engine.Plan;
import io.batonkv.loadgen.model.ModelSettings;
import io.batonkv.loadgen.model.NicProfile;
import io.batonkv.loadgen.run.NodeSizing;
import io.batonkv.loadgen.run.RunSettings;
import io.batonkv.loadgen.run.Schedule;
import io.batonkv.loadgen.workload.Distribution;
import io.batonkv.loadgen.workload.Keys;
import io.batonkv.loadgen.workload.Workload;
import io.batonkv.server.NodeSettings;
import io.batonkv.server.cli.support.Counts;
import io.batonkv.server.cli.support.Durations;
import io.batonkv.server.cli.support.Sizes;
import io.batonkv.server.cli.support.UsageException;
import io.batonkv.transport.connect.DialSettings;
import io.batonkv.transport.connect.Secret;
import io.batonkv.transport.schedule.ScheduleSettings;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The flags that describe a run. A flag beats the workload file, which beats the default. */
final class RunFlags {
  private static final int DEFAULT_VALUE_BYTES = 64;

  private static final int MAX_CLIENTS = 1_000_000;
  private static final int MAX_THREADS = 1024;

  /** About what the heap holds for one operation in flight, apart from its value. */
  private static final int REQUEST_BYTES = 512;

  @Mixin private TargetFlags target = new TargetFlags();

  @Option(
      names = "--workload",
      paramLabel = "W",
      description = "a, b, c, d, f, write, or a YCSB property file. Default: b.")
  private Workload workload = Workload.of("b");

  @Option(
      names = "--distribution",
      paramLabel = "D",
      description = "uniform, zipfian or latest. Default: the workload's.")
  private @Nullable Distribution distribution;

  @Option(
      names = "--clients",
      paramLabel = "N",
      converter = Counts.class,
      description = "Independent links, as N processes would have. Default: 1.")
  private int clients = 1;

  @Option(
      names = "--depth",
      paramLabel = "N",
      converter = Counts.class,
      description = "Operations in flight on each link. Default: 16, or 8 in the model.")
  private @Nullable Integer depth;

  @Option(
      names = "--threads",
      paramLabel = "N",
      converter = Counts.class,
      description = "Threads that drive the links. Default: half the cores, at most 8.")
  private int threads = Math.max(1, Math.min(8, Runtime.getRuntime().availableProcessors() / 2));

  @Option(
      names = "--keys",
      paramLabel = "N",
      converter = Counts.class,
      description = "Keys to load first. Default: 100000, or fewer if values are large.")
  private @Nullable Integer keys;

  @Option(
      names = "--value-size",
      paramLabel = "SIZE",
      converter = Sizes.class,
      description = "0 to 16MiB. Default: 64.")
  private @Nullable Long valueBytes;

  @Option(names = "--warmup", paramLabel = "T", description = "Not measured. Default: 2s.")
  private @Nullable Duration warmup;

  @Option(
      names = "--duration",
      paramLabel = "T",
      converter = Durations.Positive.class,
      description = "The measured time. Default: 10s.")
  private @Nullable Duration duration;

  @Option(
      names = "--rate",
      paramLabel = "OPS",
      converter = Counts.class,
      description = "Open loop: operations a second over all links. Default: closed loop.")
  private @Nullable Integer rate;

  @Option(
      names = "--arrivals",
      paramLabel = "A",
      description = "How an open loop spaces operations: poisson (the default) or even.")
  private Plan.Arrivals arrivals = Plan.Arrivals.POISSON;

  @Option(names = "--seed", paramLabel = "N", description = "Of every random choice. Default: 1.")
  private long seed = 1;

  @Option(names = "--verify", description = "Fail on a torn, foreign, stale or missing value.")
  private boolean verify;

  @Option(
      names = "--lease",
      paramLabel = "T",
      converter = Durations.Positive.class,
      description = "For the run's own node, as in baton server.")
  private @Nullable Duration lease;

  @Option(
      names = "--region-size",
      paramLabel = "SIZE",
      converter = Sizes.class,
      description = "For the run's own node. Default: room for the keys, at most 1GiB.")
  private @Nullable Long regionBytes;

  @Option(
      names = "--workers",
      paramLabel = "N",
      converter = Counts.class,
      description = "For the run's own node, as in baton server.")
  private @Nullable Integer workers;

  @Option(
      names = "--schedule",
      paramLabel = "S",
      description = "auto (the default) or off; in the model also stateless or fixed.")
  private Schedule schedule = Schedule.AUTO;

  @Option(
      names = "--max-wait",
      paramLabel = "T",
      description = "For the run's own node, as in baton server.")
  private Duration maxWait = ScheduleSettings.DEFAULT_MAX_WAIT;

  @Option(
      names = "--window",
      paramLabel = "N",
      converter = Counts.class,
      description = "For the run's own node, as in baton server.")
  private int window = ScheduleSettings.ADAPTIVE;

  @Option(
      names = "--nic",
      paramLabel = "NIC",
      description = "For the model: cx3, cib, cx5 (the default), cx6, or a profile file.")
  private @Nullable String nic;

  @Option(
      names = "--node-cpu",
      paramLabel = "T",
      description = "For the model: a node's time for each message and request. Default: 0.")
  private @Nullable Duration nodeCpu;

  Workload workload() {
    return workload;
  }

  RunSettings settings(Defaults machine) {
    ModelSettings model = model();
    Defaults defaults = model == null ? machine : Defaults.ofModel(model.nic());
    List<InetSocketAddress> nodes = target.nodes();
    if (!nodes.isEmpty() && (lease != null || regionBytes != null || workers != null)) {
      throw new UsageException(
          "--lease, --region-size and --workers are for a run's own node: with --nodes, give them"
              + " to baton server");
    }
    Plan plan = plan(defaults);
    checkHeap(plan);
    Secret secret = target.secret();
    return new RunSettings(
        workload.name(),
        plan,
        schedule,
        Math.min((int) atMost("--threads", threads, MAX_THREADS), clients),
        nodes,
        target.fabric(),
        secret,
        target.timeout(defaults),
        nodes.isEmpty() ? ownNode(plan, secret, defaults) : null,
        model,
        defaults.emulated());
  }

  private @Nullable ModelSettings model() {
    if (!target.isModel()) {
      if (nic != null || nodeCpu != null || schedule.needsModel()) {
        throw new UsageException(
            "--nic, --node-cpu and the schedules stateless and fixed are for the model: add --fabric model");
      }
      return null;
    }
    return new ModelSettings(
        NicProfile.of(requireNonNullElse(nic, "cx5")),
        requireNonNullElse(nodeCpu, Duration.ZERO).toNanos());
  }

  private NodeSettings ownNode(Plan plan, Secret secret, Defaults defaults) {
    NodeSettings.Builder node = NodeSizing.fittedTo(plan).secret(secret);
    if (!target.isModel() && !target.fabric().equals(DialSettings.AUTO)) {
      node.fabrics(List.of(target.fabric()));
    }
    Optional.ofNullable(lease == null ? defaults.lease() : lease).ifPresent(node::lease);
    Optional.ofNullable(regionBytes).ifPresent(node::regionSize);
    Optional.ofNullable(workers).ifPresent(node::workers);
    node.schedule(
        schedule == Schedule.AUTO
            ? UsageException.check(() -> new ScheduleSettings(true, maxWait, window))
            : ScheduleSettings.OFF);
    return UsageException.check(node::build);
  }

  private Plan plan(Defaults defaults) {
    int length =
        valueBytes == null
            ? requireNonNullElse(workload.valueBytes(), DEFAULT_VALUE_BYTES)
            : (int) atMost("--value-size", valueBytes, Limits.MAX_VALUE_BYTES);
    // --duration replaces both of a file's limits, or the run might still end at the other.
    Long operations = duration == null ? workload.operations() : null;
    Duration time = duration == null ? workload.duration() : duration;
    long untimedNs = operations == null ? defaults.duration().toNanos() : Plan.UNLIMITED;
    return new Plan(
        workload.mix(),
        requireNonNullElse(distribution, workload.distribution()),
        keys == null
            ? requireNonNullElse(workload.keys(), defaults.keysFor(length))
            : (int) atMost("--keys", keys, Keys.MAX_LOADED),
        length,
        (int) atMost("--clients", clients, MAX_CLIENTS),
        requireNonNullElse(depth, defaults.depth()),
        requireNonNullElse(warmup, defaults.warmup()).toNanos(),
        time == null ? untimedNs : time.toNanos(),
        requireNonNullElse(operations, Plan.UNLIMITED),
        rate == null
            ? requireNonNullElse(workload.rate(), Plan.CLOSED_LOOP)
            : atMost("--rate", rate, Workload.MAX_RATE),
        arrivals,
        verify,
        seed);
  }

  private static long atMost(String flag, long value, long max) {
    if (value > max) {
      throw new UsageException(
          String.format(Locale.ROOT, "%s: %,d is over the most, %,d", flag, value, max));
    }
    return value;
  }

  /** Writes are slower than reads, so with any in the mix they can come to fill every link. */
  private static void checkHeap(Plan plan) {
    long each = REQUEST_BYTES + (plan.mix().read() < 1 ? plan.valueBytes() : 0L);
    double bytes = (double) plan.clients() * plan.depth() * (double) each;
    long heap = Runtime.getRuntime().maxMemory();
    if (bytes > (double) heap / 2) {
      throw new UsageException(
          String.format(
              Locale.ROOT,
              "%,d clients at depth %,d can have %s in flight, over half the heap of %s: lower"
                  + " --clients, --depth or --value-size, or raise -Xmx in BATON_JAVA_OPTS",
              plan.clients(),
              plan.depth(),
              Sizes.format((long) bytes),
              Sizes.format(heap)));
    }
  }
}
