package io.batonkv.loadgen.compare;

import static io.batonkv.loadgen.compare.StoreProcess.times;
import static io.batonkv.loadgen.compare.Testbed.words;

import io.batonkv.loadgen.bench.OwnCluster;
import io.batonkv.loadgen.compare.CompareSettings.Peer;
import io.batonkv.loadgen.compare.RatioTable.Contender;
import io.batonkv.loadgen.compare.StoreProcess.Data;
import io.batonkv.loadgen.compare.StoreProcess.Load;
import io.batonkv.loadgen.compare.StoreProcess.LoadResult;
import io.batonkv.loadgen.load.Keys;
import io.batonkv.loadgen.report.Units;
import io.batonkv.server.config.Durations;
import io.batonkv.server.config.Sizes;
import io.batonkv.server.engine.Capacity;
import io.batonkv.server.serve.Settings;
import io.batonkv.transport.connect.Secret;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;

/** What each {@link ComparisonCase} measures, under one fsync policy and on one testbed. */
final class Cases {
  private static final double MIB = 1 << 20;
  private static final int BUSY_LOOPS = 8;

  private static final String GET = " --workload c";
  private static final String PUT = " --workload write";
  private static final String UNIFORM = " --distribution uniform";
  private static final String ONE_CALLER = " --clients 1 --depth 1";
  private static final String PIPELINED = " --clients 50 --depth 16";
  private static final String TCP = "--fabric tcp";
  private static final String SHM = "--fabric shm";
  private static final String BLOCKING = " --blocking";

  /** A store and the way to it. It is a contender once it is given a load. */
  private record Target(String title, StoreProcess store, String flags) {
    Target(StoreProcess store, String flags) {
      this(store.title, store, flags);
    }
  }

  private interface Probe {
    Map<String, Double> measure(StoreProcess store) throws Exception;
  }

  private final CompareSettings settings;
  private final String fsync;
  private final Testbed testbed;
  private final RatioTable table;
  private final Launchers own = Launchers.own();
  private final Set<Target> warmed = new HashSet<>();
  private final Data usual;
  private final int entryBytes;
  private final StoreProcess baton;
  private final StoreProcess valkey;

  Cases(CompareSettings settings, String fsync, Testbed testbed, RatioTable table)
      throws Exception {
    this.settings = settings;
    this.fsync = fsync;
    this.testbed = testbed;
    this.table = table;
    usual = new Data(settings.keys(), settings.valueBytes());
    entryBytes = Keys.BYTES + settings.valueBytes() + Capacity.ENTRY_OVERHEAD_BYTES;
    baton = node("Baton", "").withRegionInUse(settings.usesRegion());
    valkey = peer(settings.peers().get(0));
  }

  void tcp() throws Exception {
    List<Target> all = allOnTcp();
    getsAndPuts("depth 1", usual, " --clients 50 --depth 1", all);
    getsAndPuts("depth 16", usual, PIPELINED, all);
  }

  void values() throws Exception {
    List<Target> all = allOnTcp();
    getsAndPuts("1KiB, depth 1", sized(1 << 10), " --clients 50 --depth 1", all);
    getsAndPuts("1KiB, depth 16", sized(1 << 10), PIPELINED, all);
    getsAndPuts("64KiB, depth 1", sized(64 << 10), " --clients 50 --depth 1", all);
  }

  void links() throws Exception {
    getsAndPuts(
        Units.count(settings.links()) + " links",
        usual,
        " --depth 1 --clients " + settings.links(),
        List.of(new Target(baton, TCP), new Target(valkey, TCP)));
  }

  void shm() throws Exception {
    Target peer = new Target(valkey, TCP);
    getsAndPuts("one caller", usual, ONE_CALLER, List.of(new Target(baton, SHM + BLOCKING), peer));
    speed("GET, 50 links, depth 16", usual, PIPELINED + GET, List.of(new Target(baton, SHM), peer));
    // A GET on shm leaves the node idle, so the cores that the peer serves on are free to drive.
    int threads = 2 * Testbed.SERVER_THREADS;
    speed(
        "GET, 50 links, depth 16, Baton driven by " + threads + " threads",
        usual,
        PIPELINED + GET,
        List.of(new Target(baton, SHM + " --threads " + threads), peer));
  }

  void sizes() throws Exception {
    List<Target> fabrics =
        List.of(new Target("shm", baton, SHM + BLOCKING), new Target("tcp", baton, TCP + BLOCKING));
    for (int bytes : List.of(64, 1 << 10, 64 << 10, 1 << 20, 16 << 20)) {
      getsAndPuts(Sizes.spell(bytes), sized(bytes), ONE_CALLER, fabrics);
    }
  }

  void busy() throws Exception {
    for (String fabric : List.of("tcp", "shm")) {
      Target node = new Target(baton, "--fabric " + fabric + BLOCKING);
      Target peer = new Target(valkey, TCP);
      row("GET, " + fabric, besideBusyLoops(node, GET), besideBusyLoops(peer, GET));
      row("PUT, " + fabric, besideBusyLoops(node, PUT), besideBusyLoops(peer, PUT));
    }
  }

  /** The loops start after a warm-up, or the load's JVM would still be compiling when measured. */
  private Contender besideBusyLoops(Target target, String workload) {
    return new Contender(
        target.title(),
        () -> {
          Load load = start(target, usual, ONE_CALLER + workload, settings.warmup().plusSeconds(1));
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

  void memory() throws Exception {
    for (Data data : largeStores()) {
      Probe growth =
          store -> {
            double empty = resident(store);
            store.fill(data);
            double full = resident(store);
            store.kill();
            return Map.of(
                "resident, MiB", full / MIB, "growth, B a key", (full - empty) / data.keys());
          };
      once(
          label(data),
          growth,
          nodeFor(data).withRegionInUse(settings.usesRegion()),
          peer(settings.peers().get(0)));
    }
    once(
        "--max-data 32GiB holding 10 MiB",
        store -> {
          double empty = resident(baton);
          store.fill(new Data((10 << 20) / (Keys.BYTES + usual.valueBytes()), usual.valueBytes()));
          return Map.of("MiB more than an empty node", (resident(store) - empty) / MIB);
        },
        node("Baton", "--max-data 32GiB").withRegionInUse(settings.usesRegion()));
  }

  private double resident(StoreProcess store) throws Exception {
    ChildProcess server = store.server();
    testbed.awaitQuiet();
    return server.statusBytes("VmRSS");
  }

  void oneSided() throws Exception {
    Data data =
        new Data(Math.toIntExact(settings.maxData() / 10 * 9 / entryBytes), usual.valueBytes());
    String maxData = "--max-data " + settings.maxData();
    StoreProcess full = node("Baton", maxData);
    String gets = data.flags() + SHM + PIPELINED + " --skip-load --verify" + GET;
    Probe afterRestart =
        store -> {
          store.fill(data);
          store.kill();
          return sharesOf(store.run(gets + UNIFORM + " --warmup 0 --duration 1s"));
        };
    row("uniform, a client's first second after kill -9", probe(afterRestart, full));
    row("uniform, after a warm-up", probe(store -> warmShares(store, data, gets + UNIFORM), full));
    full.kill();
    long tenth = Math.max(Settings.MIN_SIZE, (long) data.keys() * entryBytes / 10);
    StoreProcess small = node("Baton", maxData + " --region-size " + tenth);
    row(
        "zipfian, a region of a tenth of the data",
        probe(store -> warmShares(store, data, gets), small));
  }

  private Map<String, Double> warmShares(StoreProcess store, Data data, String flags)
      throws Exception {
    store.fill(data);
    return sharesOf(store.run(flags + times(settings.warmup(), settings.duration())));
  }

  private static Map<String, Double> sharesOf(LoadResult result) {
    return Map.of(
        "one-sided, %",
        100 * result.get("oneSidedGetShare"), "READs a GET", result.get("readsPerGet"));
  }

  void restart() throws Exception {
    for (Data data : largeStores()) {
      StoreProcess node = nodeFor(data);
      StoreProcess peer = peer(settings.peers().get(0));
      Probe killed =
          store -> {
            store.fill(data);
            store.kill();
            return Map.of("ready, s", restart(store, data));
          };
      Probe stopped =
          store -> {
            store.fill(data);
            long startNs = System.nanoTime();
            store.terminate();
            return Map.of("the stop, s", secondsSince(startNs), "ready, s", restart(store, data));
          };
      Probe heap =
          store -> {
            store.fill(data);
            return Map.of("after a full collection, MiB", store.heapBytes() / MIB);
          };
      row(label(data) + ", kill -9", probe(killed, node), probe(killed, peer));
      row(label(data) + ", clean stop", probe(stopped, node), probe(stopped, peer));
      once(label(data) + ", heap", heap, node);
      node.kill();
      peer.kill();
    }
  }

  /** Returns the seconds until the store is ready, having then read a sample of its keys. */
  private static double restart(StoreProcess store, Data data) throws Exception {
    long startNs = System.nanoTime();
    store.server();
    double seconds = secondsSince(startNs);
    store.run(
        data.flags() + TCP + GET + UNIFORM + " --skip-load --verify --warmup 0 --duration 200ms");
    return seconds;
  }

  /** As many overwrites follow the inserts, to show the pauses that have another cause. */
  void pauses() throws Exception {
    Data all = largeStores().get(1);
    StoreProcess node = nodeFor(all).withRegionInUse(settings.usesRegion());
    for (String operation : List.of("insert", "update")) {
      Path workload = testbed.newFile();
      Files.writeString(workload, operation + "proportion=1\noperationcount=" + all.keys());
      Probe longest =
          store -> {
            prepare(new Target(store, TCP), usual);
            String flags =
                usual.flags()
                    + TCP
                    + " --skip-load --depth 64 --warmup "
                    + Durations.spell(settings.warmup());
            LoadResult result = store.start(flags, "--workload=" + workload).finish();
            return Map.of(
                "longest, us", result.latencyMicros("max"),
                "p99.9, us", result.latencyMicros("p999"));
          };
      once(Units.count(all.keys()) + " " + operation + "s", longest, node, valkey);
    }
  }

  void keys() throws Exception {
    Data few = largeStores().get(0);
    Data many = largeStores().get(1);
    Target small = new Target(label(few), nodeFor(few), TCP);
    Target large = new Target(label(many), nodeFor(many), TCP);
    String flags = UNIFORM + PIPELINED;
    row("GET", timed(large, many, flags + GET), timed(small, few, flags + GET));
    row("PUT", timed(large, many, flags + PUT), timed(small, few, flags + PUT));
  }

  void log() throws Exception {
    List<Target> nodes =
        withBaseline(
            new Target(node("With a log", "").withRegionInUse(settings.usesRegion()), TCP),
            new Target(
                testbed
                    .nodeWithoutLog("--in-memory", own, "")
                    .withRegionInUse(settings.usesRegion()),
                TCP));
    speed("PUT, depth 1", usual, " --clients 50 --depth 1" + PUT, nodes);
    speed("PUT, depth 16", usual, PIPELINED + PUT, nodes);
  }

  void disk() throws Exception {
    Data data = largeStores().get(0);
    double entryMib = (Keys.BYTES + usual.valueBytes()) / MIB;
    Probe peak =
        store -> {
          Load load =
              start(new Target(store, TCP), data, " --clients 8" + UNIFORM + PUT, Duration.ZERO);
          long most = 0;
          for (; load.process().isAlive(); Thread.sleep(50)) {
            most = Math.max(most, store.diskBytes());
          }
          return Map.of(
              "most on disk, MiB", (double) most / MIB,
              "live, MiB", data.keys() * entryMib,
              "overwritten, MiB", load.finish().get("ops") * entryMib);
        };
    row(label(data), probe(peak, nodeFor(data)), probe(peak, valkey));
  }

  void idle() throws Exception {
    int links = Math.max(1, settings.links() / 5);
    for (String fabric : List.of("tcp", "shm")) {
      Probe share =
          store -> {
            prepare(new Target(store, "--fabric " + fabric), usual);
            Load load =
                store.idleLinks(
                    usual.flags() + "--skip-load --fabric " + fabric + " --clients " + links);
            Thread.sleep(settings.warmup().toMillis());
            Duration before = store.server().cpu();
            long startNs = System.nanoTime();
            Thread.sleep(2 * settings.duration().toMillis());
            double used = (double) store.server().cpu().minus(before).toNanos() / 1e9;
            double percent = 100 * used / secondsSince(startNs);
            load.process().requireAlive();
            load.process().kill();
            return Map.of("% of a core", percent);
          };
      row(Units.count(links) + " links, " + fabric, probe(share, baton));
    }
  }

  void replicas() throws Exception {
    StoreProcess first = node("Three nodes", "--replicas 3");
    String join = "--replicas 3 --join " + first.hostAndPort();
    List<StoreProcess> cluster = List.of(first, node("node 2", join), node("node 3", join));
    Target one = new Target(node("One node", ""), TCP);
    for (String flags : List.of(PIPELINED + GET, PIPELINED + PUT)) {
      Callable<Map<String, Double>> onCluster =
          () -> {
            for (StoreProcess member : cluster) {
              member.server();
            }
            OwnCluster.awaitHealthy(List.of(first.address), Secret.NONE);
            return timed(new Target(first, TCP), usual, flags).measurement().call();
          };
      row(
          flags.endsWith(GET) ? "GET" : "PUT",
          new Contender(first.title, onCluster),
          timed(one, usual, flags));
    }
  }

  /** The peer's own tool takes a count and no time, so it does as many as the run before it. */
  void driver() throws Exception {
    Peer peer = settings.peers().get(0);
    String server = "-h 127.0.0.1 -p " + valkey.address.getPort();
    String value = "0".repeat(usual.valueBytes());
    // The tool cannot name the load generator's keys, so it gets as many of the same length.
    List<String> addKeys = words(List.of(peer.tool("cli")), server + " -e eval");
    addKeys.add(
        "for i = 0, %d do redis.call('set', string.format('user%%012d', i), '%s') end"
            .formatted(usual.keys() - 1, value));
    addKeys.add("0");
    int threads = Math.min(8, Runtime.getRuntime().availableProcessors() / 2);
    long[] operations = {0};
    for (int depth : List.of(1, 16)) {
      for (String command : List.of("GET", "SET")) {
        String flags =
            UNIFORM + " --clients 50 --depth " + depth + (command.equals("GET") ? GET : PUT);
        Callable<Map<String, Double>> ours =
            () -> {
              if (valkey.running().isEmpty()) {
                valkey.server();
                testbed.run(addKeys);
              }
              LoadResult result =
                  start(new Target(valkey, TCP), usual, flags, settings.warmup()).finish();
              operations[0] = (long) result.get("ops");
              return speedOf(result);
            };
        Callable<Map<String, Double>> theirs =
            () -> {
              testbed.run(words(List.of(peer.tool("cli")), server + " config resetstat"));
              testbed.awaitQuiet();
              String line =
                  "%s -c 50 -P %d -r %d -n %d %s --csv %s user__rand_int__ %s"
                      .formatted(
                          server,
                          depth,
                          usual.keys(),
                          operations[0],
                          threads < 2 ? "" : "--threads " + threads,
                          command,
                          command.equals("SET") ? value : "");
              String csv = testbed.run(words(List.of(peer.tool("benchmark")), line));
              String stats = testbed.run(words(List.of(peer.tool("cli")), server + " info stats"));
              if (ChildProcess.number("keyspace_misses:(\\d+)", stats) > 0) {
                throw new IOException(peer.tool("benchmark") + "'s GETs found keys missing");
              }
              // After the command come the rate, and in milliseconds mean, min, p50, p95 and p99.
              return Map.of(
                  "ops/s",
                  ChildProcess.number("\",\"([0-9.]+)\"", csv),
                  "p99, us",
                  1000 * ChildProcess.number("(?:,\"[0-9.]+\"){5},\"([0-9.]+)\"", csv));
            };
        row(
            command + ", depth " + depth,
            new Contender("baton-loadgen", ours),
            new Contender(peer.tool("benchmark"), theirs));
      }
    }
  }

  private StoreProcess node(String title, String flags) throws Exception {
    return testbed.node(title, own, fsync, flags);
  }

  /** A node with twice the --max-data that the keys need, or the default if that is more. */
  private StoreProcess nodeFor(Data data) throws Exception {
    return node("Baton", "--max-data " + Math.max(1L << 30, 2L * data.keys() * entryBytes));
  }

  private StoreProcess peer(Peer peer) throws Exception {
    return testbed.peer(peer, own, fsync, settings.links());
  }

  private List<Target> allOnTcp() throws Exception {
    List<Target> all = withBaseline(new Target(baton, TCP), new Target(valkey, TCP));
    for (Peer other : settings.peers().subList(1, settings.peers().size())) {
      all.add(new Target(peer(other), TCP));
    }
    return all;
  }

  private List<Target> withBaseline(Target... targets) throws Exception {
    List<Target> all = new ArrayList<>(List.of(targets));
    if (settings.baseline() != null) {
      Launchers other = Launchers.in(settings.baseline());
      all.add(
          new Target(
              testbed.node("Baseline", other, fsync, "").withRegionInUse(settings.usesRegion()),
              TCP));
    }
    return all;
  }

  private List<Data> largeStores() {
    return List.of(
        new Data(settings.entries(), usual.valueBytes()),
        new Data(10 * settings.entries(), usual.valueBytes()));
  }

  /** Large values get fewer keys: at the default, as many as hold 125 MiB. */
  private Data sized(int valueBytes) {
    long keys = settings.keys() * (64L << 10) / 50 / valueBytes;
    return new Data((int) Math.max(1, Math.min(settings.keys(), keys)), valueBytes);
  }

  private static String label(Data data) {
    return Units.count(data.keys()) + " keys";
  }

  private void getsAndPuts(String label, Data data, String flags, List<Target> targets)
      throws Exception {
    speed("GET, " + label, data, flags + GET, targets);
    speed("PUT, " + label, data, flags + PUT, targets);
  }

  private void speed(String label, Data data, String flags, List<Target> targets) throws Exception {
    row(label, targets.stream().map(each -> timed(each, data, flags)).toArray(Contender[]::new));
  }

  private void row(String label, Contender... contenders) throws Exception {
    table.row(label + ", " + fsync, List.of(contenders));
  }

  /** A row of one round, for a figure that a second round on the same store would not repeat. */
  private void once(String label, Probe probe, StoreProcess... stores) throws Exception {
    table.row(label + ", " + fsync, 1, Stream.of(stores).map(each -> probe(probe, each)).toList());
  }

  private static Contender probe(Probe probe, StoreProcess store) {
    return new Contender(store.title, () -> probe.measure(store));
  }

  private Contender timed(Target target, Data data, String flags) {
    return new Contender(
        target.title(), () -> speedOf(start(target, data, flags, settings.warmup()).finish()));
  }

  private Load start(Target target, Data data, String flags, Duration warmup) throws Exception {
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
  private void prepare(Target target, Data data) throws Exception {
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

  private static Map<String, Double> speedOf(LoadResult result) throws IOException {
    if (result.get("ops") == 0) {
      throw new IOException("no operation ended in the measured time: raise --duration");
    }
    return Map.of("ops/s", result.get("opsPerSecond"), "p99, us", result.latencyMicros("p99"));
  }

  private static double secondsSince(long startNs) {
    return (double) (System.nanoTime() - startNs) / 1e9;
  }
}
