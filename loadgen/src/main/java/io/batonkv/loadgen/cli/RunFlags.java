package io.batonkv.loadgen.cli;

import static java.util.Objects.requireNonNullElse;

import io.batonkv.loadgen.bench.ClientSettings;
import io.batonkv.loadgen.bench.RunSettings;
import io.batonkv.loadgen.bench.Schedule;
import io.batonkv.loadgen.load.Distribution;
import io.batonkv.loadgen.load.Keys;
import io.batonkv.loadgen.load.PeerAddress;
import io.batonkv.loadgen.load.Plan;
import io.batonkv.loadgen.load.Transfer;
import io.batonkv.loadgen.load.Workload;
import io.batonkv.loadgen.model.ModelSettings;
import io.batonkv.server.config.Commands;
import io.batonkv.server.config.Durations;
import io.batonkv.server.config.Sizes;
import io.batonkv.server.config.UsageException;
import java.time.Duration;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The flags that describe a run. A flag beats the workload file, which beats the default. */
final class RunFlags {
  private static final int DEFAULT_VALUE_BYTES = 64;

  private static final int MAX_THREADS = 1024;

  /** About what the heap holds for one operation in flight, apart from its value. */
  private static final int REQUEST_BYTES = 512;

  @Mixin private TargetFlags target = new TargetFlags();
  @Mixin private Axes axes = new Axes();
  @Mixin private NodeFlags node = new NodeFlags();
  @Mixin private ModelFlags hardware = new ModelFlags();

  @Option(
      names = "--workload",
      paramLabel = "W",
      description = "a to f, write, transfer, or a YCSB property file. Default: b.")
  private Workload workload = Workload.of("b");

  @Option(
      names = "--distribution",
      paramLabel = "D",
      description = "uniform, zipfian or latest. Default: the workload's.")
  private @Nullable Distribution distribution;

  @Option(
      names = "--threads",
      paramLabel = "N",
      description = "Threads that drive the links. Default: half the cores, at most 8.")
  private int threads = Math.max(1, Math.min(8, Runtime.getRuntime().availableProcessors() / 2));

  @Option(
      names = "--keys",
      paramLabel = "N",
      description =
          "Keys to load first. Default: 100000, fewer in the model or if values are large.")
  private @Nullable Integer keys;

  @Option(
      names = "--warmup",
      paramLabel = "T",
      description = "Not measured. Default: 2s, or less in the model.")
  private @Nullable Duration warmup;

  @Option(
      names = "--duration",
      paramLabel = "T",
      converter = Durations.Positive.class,
      description = "The measured time. Default: 10s, or less in the model.")
  private @Nullable Duration duration;

  @Option(
      names = "--rate",
      paramLabel = "OPS",
      description = "Open loop: operations a second over all links. Default: closed loop.")
  private @Nullable Integer rate;

  @Option(
      names = "--arrivals",
      paramLabel = "A",
      description =
          "How an open loop spaces operations: poisson (the default), even, or zipfian over links.")
  private Plan.Arrivals arrivals = Plan.Arrivals.POISSON;

  @Option(names = "--seed", paramLabel = "N", description = "Of every random choice. Default: 1.")
  private long seed = 1;

  @Option(names = "--verify", description = "Fail on a torn, foreign, stale or missing value.")
  private boolean verify;

  @Option(
      names = "--replay-cache",
      paramLabel = "N",
      description = "Replay the real posts through a cache of N links, and report its miss ratio.")
  private int replayEntries = RunSettings.NO_REPLAY;

  @Option(
      names = "--blocking",
      description = "Each client is a thread that calls BatonClient and waits for the answer.")
  private boolean blocking;

  @Option(
      names = "--think",
      paramLabel = "T",
      description = "Closed loop: the pause after each answer, before the next call. Default: 0.")
  private Duration think = Duration.ZERO;

  @Option(
      names = "--skip-load",
      description = "Use the keys that an earlier run left on --nodes or --target.")
  private boolean skipLoad;

  static RunFlags parse(String line) {
    RunFlags flags = new RunFlags();
    Loadgen.parser(flags).parseArgs(line.split(" +", -1));
    return flags;
  }

  void warnOfIgnoredKeys(CommandLine command) {
    if (!workload.ignoredKeys().isEmpty()) {
      Commands.complain(
          command, "these keys have no effect here: " + String.join(", ", workload.ignoredKeys()));
    }
  }

  Map<String, String> axes() {
    return axes.given();
  }

  RunSettings settings(Defaults machine) {
    return settings(Axes.point(axes()), machine);
  }

  RunSettings settings(Axes.Point point, Defaults machine) {
    PeerAddress peer = target.peer();

    if (peer != null
        && (axes().containsKey("schedule") || blocking || replayEntries != RunSettings.NO_REPLAY)) {
      throw new UsageException(
          "--schedule, --blocking and --replay-cache are for Baton: leave them out with --target");
    }
    if (skipLoad && peer == null && target.nodes().isEmpty()) {
      throw new UsageException(
          "a run's own node starts empty: --skip-load needs --nodes or --target");
    }
    ModelSettings model = hardware.settings(target, point, node.modelledWorkers());
    if (model != null && replayEntries != RunSettings.NO_REPLAY) {
      throw new UsageException(
          "--replay-cache is for real fabrics: the model counts its own misses");
    }
    Defaults defaults =
        model == null
            ? machine
            : Defaults.ofModel(model.nic(), point.schedule(), requireNonNullElse(rate, 0));
    Plan plan = plan(point, defaults);
    checkHeap(plan);
    if (plan.isOpenLoop() && plan.thinkNs() > 0) {
      throw new UsageException(
          "--think is for a closed loop, and --rate makes an open one: give one");
    }
    if (plan.mix().hasRanges() && peer != null) {
      throw new UsageException(
          peer.kind().label()
              + " keeps its keys in no order, so it has no ranges: use another --workload");
    }
    if (plan.mix().hasTransfers()) {
      checkTransfers(plan, peer);
    }
    if (blocking) {
      checkBlocking(plan, point);
    }
    return new RunSettings(
        workload.name(),
        plan,
        peer == null ? point.schedule() : Schedule.OFF,
        Math.min((int) atMost("--threads", threads, MAX_THREADS), plan.clients()),
        target.nodes(),
        target.fabric(),
        target.security().credentials(),
        target.timeout(defaults),
        node.ownNode(target, point, plan, defaults),
        model,
        replayEntries,
        defaults.emulated(),
        new ClientSettings(peer, blocking, target.security(), !skipLoad, target.rdmaAddresses()));
  }

  private Plan plan(Axes.Point point, Defaults defaults) {
    int length =
        requireNonNullElse(
            point.valueBytes(), requireNonNullElse(workload.valueBytes(), DEFAULT_VALUE_BYTES));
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
        point.clients(),
        requireNonNullElse(
            point.depth(), blocking || workload.mix().hasTransfers() ? 1 : defaults.depth()),
        requireNonNullElse(warmup, defaults.warmup()).toNanos(),
        time == null ? untimedNs : time.toNanos(),
        requireNonNullElse(operations, Plan.UNLIMITED),
        rate == null
            ? requireNonNullElse(workload.rate(), Plan.CLOSED_LOOP)
            : atMost("--rate", rate, Workload.MAX_RATE),
        arrivals,
        think.toNanos(),
        verify,
        seed);
  }

  private static void checkTransfers(Plan plan, @Nullable PeerAddress peer) {
    if (plan.keys() < 2 || plan.valueBytes() < Transfer.MIN_VALUE_BYTES) {
      throw new UsageException(
          "transfers need --keys of at least 2, and a --value-size of at least "
              + Transfer.MIN_VALUE_BYTES);
    }
    if (peer != null && peer.kind() != PeerAddress.Kind.VALKEY) {
      throw new UsageException(
          peer.kind().label() + " has no transactions: use another --workload");
    }
    if (peer != null && plan.depth() > 1) {
      throw new UsageException(
          "a connection to --target has one transaction at a time: leave out --depth");
    }
  }

  private void checkBlocking(Plan plan, Axes.Point point) {
    if (plan.depth() != 1 || plan.isOpenLoop()) {
      throw new UsageException(
          "a --blocking caller starts one operation when the last has ended: leave out --depth and --rate");
    }
    if ((point.schedule() == Schedule.OFF && !target.nodes().isEmpty())
        || replayEntries != RunSettings.NO_REPLAY) {
      throw new UsageException(
          "--blocking uses the public client as it is: leave out --replay-cache, and with --nodes --schedule");
    }
    if (!target.isModel()) {
      atMost("--clients with --blocking", plan.clients(), MAX_THREADS);
    }
  }

  static long atMost(String flag, long value, long max) {
    if (value > max) {
      throw new UsageException(
          String.format(Locale.ROOT, "%s: %,d is over the most, %,d", flag, value, max));
    }
    return value;
  }

  /** Writes are slower than reads, so with any in the mix they can come to fill every link. */
  private static void checkHeap(Plan plan) {
    long values = Math.max(plan.mix().longestRange(), plan.mix().read() < 1 ? 1 : 0);
    long each = REQUEST_BYTES + values * plan.valueBytes();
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
