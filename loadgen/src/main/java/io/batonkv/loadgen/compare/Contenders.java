package io.batonkv.loadgen.compare;

import static io.batonkv.loadgen.compare.StoreProcess.times;

import io.batonkv.loadgen.bench.Run;
import io.batonkv.loadgen.compare.CompareSettings.Peer;
import io.batonkv.loadgen.compare.RatioTable.Contender;
import io.batonkv.loadgen.compare.StoreProcess.Data;
import io.batonkv.loadgen.compare.StoreProcess.Load;
import io.batonkv.loadgen.compare.StoreProcess.LoadResult;
import io.batonkv.loadgen.load.Keys;
import io.batonkv.loadgen.report.Result;
import io.batonkv.server.engine.Capacity;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;

/** Starts the stores that a case compares, and times the loads on them. */
final class Contenders {
  static final String ONE_CALLER = " --clients 1 --depth 1";
  static final String BLOCKING = " --blocking";
  static final String TCP = "--fabric tcp";
  static final String SHM = "--fabric shm";

  static final String TRANSFERS = " --workload transfer --clients 50 --verify";

  private static final int BUSY_LOOPS = 8;

  /** A store and the way to it. It is a contender once it is given a load. */
  record Target(String title, StoreProcess store, String flags) {
    Target(StoreProcess store, String flags) {
      this(store.title, store, flags);
    }
  }

  /** What an entry of the usual size counts against --max-data. */
  final int entryBytes;

  private final CompareSettings settings;
  private final String fsync;
  private final Testbed testbed;
  private final Launchers own = Launchers.own();
  private final Set<Target> warmed = new HashSet<>();
  private final Set<Target> warmedForTransfers = new HashSet<>();

  Contenders(CompareSettings settings, String fsync, Testbed testbed) throws IOException {
    this.settings = settings;
    this.fsync = fsync;
    this.testbed = testbed;
    entryBytes = Keys.BYTES + settings.valueBytes() + Capacity.ENTRY_OVERHEAD_BYTES;
  }

  StoreProcess node(String title, String flags) throws Exception {
    return testbed.node(title, own, fsync, flags);
  }

  StoreProcess nodeFor(Data data) throws Exception {
    return node("Baton", roomFor(data));
  }

  StoreProcess nodeWithoutLog(Data data) throws Exception {
    return testbed.nodeWithoutLog("--in-memory", own, roomFor(data));
  }

  /** Twice the --max-data that the keys need, or the default if that is more. */
  private String roomFor(Data data) {
    return "--max-data " + Math.max(1L << 30, 2L * data.keys() * entryBytes);
  }

  StoreProcess peer(Peer peer) throws Exception {
    return peer(peer, "");
  }

  StoreProcess peer(Peer peer, String flags) throws Exception {
    return testbed.peer(peer, own, fsync, settings.links(), flags);
  }

  List<Target> withBaseline(Target... targets) throws Exception {
    List<Target> all = new ArrayList<>(List.of(targets));
    if (settings.baseline() != null) {
      Launchers other = Launchers.in(settings.baseline());
      all.add(new Target(testbed.node("Baseline", other, fsync, ""), TCP));
    }
    return all;
  }

  Contender timed(Target target, Data data, String flags) {
    return new Contender(
        target.title(), () -> speedOf(start(target, data, flags, settings.warmup()).finish()));
  }

  /** A node's first run is thrown away, since no other load has it compile its transactions. */
  Contender transfers(Target target, Data data) {
    Contender timed = timed(target, data, TRANSFERS);
    return new Contender(
        target.title(),
        () -> {
          if (target.store().kind == StoreProcess.Kind.BATON && warmedForTransfers.add(target)) {
            timed.measurement().call();
          }
          return timed.measurement().call();
        });
  }

  /** The loops start after a warm-up, or the load's JVM would still be compiling when measured. */
  Contender besideBusyLoops(Target target, Data data, String workload) {
    return new Contender(
        target.title(),
        () -> {
          Load load = start(target, data, ONE_CALLER + workload, settings.warmup().plusSeconds(1));
          load.process().awaitOutput("connected to");
          Thread.sleep(settings.warmup().toMillis());
          AtomicBoolean done = new AtomicBoolean();
          Runnable loop =
              () -> {
                while (!done.get()) {
                  // Only the use of a core matters.
                }
              };
          try {
            Stream.generate(() -> new Thread(loop, "busy-loop"))
                .limit(BUSY_LOOPS)
                .forEach(Thread::start);
            return speedOf(load.finish());
          } finally {
            done.set(true);
          }
        });
  }

  Load start(Target target, Data data, String flags, Duration warmup) throws Exception {
    prepare(target, data);
    return target
        .store()
        .start(
            data.flags()
                + target.flags()
                + flags
                + " --skip-load"
                + times(warmup, settings.duration()));
  }

  /** Loads the keys, and gives a node's JVM one run on each fabric that is thrown away. */
  void prepare(Target target, Data data) throws Exception {
    StoreProcess store = target.store();
    store.fill(data);
    if (store.kind == StoreProcess.Kind.BATON && warmed.add(target)) {
      boolean single = target.flags().contains(BLOCKING);
      store.run(
          data.flags()
              + target.flags()
              + (single ? ONE_CALLER : " --clients 50 --depth 8")
              + " --skip-load --workload a"
              + times(settings.warmup(), settings.duration()));
      testbed.awaitQuiet();
    }
  }

  static Map<String, Double> speedOf(LoadResult result) throws IOException {
    if (result.get("ops") == 0) {
      throw new IOException("no operation ended in the measured time: raise --duration");
    }
    return Map.of("ops/s", result.get("opsPerSecond"), "p99, us", result.latencyMicros("p99"));
  }

  /**
   * How a verified load on shm fetched its values. It runs in this process, since a new JVM would
   * miss a node's first second, and speed does not matter.
   */
  Map<String, Double> sharesOf(StoreProcess store, Data data, String flags) throws Exception {
    String load = " --clients 4 --timeout 60s --skip-load --verify --nodes " + store.hostAndPort();
    Result result = Run.trial(settings.runFlags().apply(data.flags() + SHM + load + flags), 0);
    if (result.faults().any()) {
      throw new IOException("a load on " + store.title + " failed: " + result.faults().example());
    }
    return Map.of(
        "one-sided, %",
        100 * result.gets().oneSidedShare(),
        "READs a GET",
        result.gets().readsPerGet(),
        "bytes READ a GET",
        result.gets().readBytesPerGet());
  }
}
