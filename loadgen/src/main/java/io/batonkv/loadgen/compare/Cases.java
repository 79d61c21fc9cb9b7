package io.batonkv.loadgen.compare;

import static io.batonkv.loadgen.compare.Contenders.BLOCKING;
import static io.batonkv.loadgen.compare.Contenders.ONE_CALLER;
import static io.batonkv.loadgen.compare.Contenders.SHM;
import static io.batonkv.loadgen.compare.Contenders.TCP;
import static io.batonkv.loadgen.compare.StoreProcess.times;
import static io.batonkv.loadgen.compare.Testbed.words;

import io.batonkv.loadgen.compare.CompareSettings.Peer;
import io.batonkv.loadgen.compare.Contenders.Target;
import io.batonkv.loadgen.compare.RatioTable.Contender;
import io.batonkv.loadgen.compare.StoreProcess.Data;
import io.batonkv.loadgen.compare.StoreProcess.Load;
import io.batonkv.loadgen.compare.StoreProcess.LoadResult;
import io.batonkv.loadgen.load.Keys;
import io.batonkv.loadgen.report.Units;
import io.batonkv.server.config.Durations;
import io.batonkv.server.config.Sizes;
import io.batonkv.server.serve.Settings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.stream.Stream;

/** What each {@link ComparisonCase} measures, under one fsync policy and on one testbed. */
final class Cases {
  private static final double MIB = 1 << 20;

  private static final String GET = " --workload c";
  private static final String PUT = " --workload write";
  private static final String UNIFORM = " --distribution uniform";
  private static final String PIPELINED = " --clients 50 --depth 16";

  private interface Probe {
    Map<String, Double> measure(StoreProcess store) throws Exception;
  }

  private final CompareSettings settings;
  private final String fsync;
  private final Testbed testbed;
  private final RatioTable table;
  private final Data usual;
  private final Contenders contenders;
  private final StoreProcess baton;
  private final StoreProcess valkey;

  Cases(CompareSettings settings, String fsync, Testbed testbed, RatioTable table)
      throws Exception {
    this.settings = settings;
    this.fsync = fsync;
    this.testbed = testbed;
    this.table = table;
    usual = new Data(settings.keys(), settings.valueBytes());
    contenders = new Contenders(settings, fsync, testbed);
    baton = contenders.node("Baton", "");
    valkey = contenders.peer(settings.peers().get(0));
  }

  void tcp() throws Exception {
    atBothDepths(allOnTcp());
  }

  void tls() throws Exception {
    TlsSetup setup = new TlsSetup(testbed);
    for (StoreProcess store : List.of(baton, valkey)) {
      setup.applyTo(store);
      store.fill(usual);
      WireTap.requireTls(store, usual.flags() + TCP);
    }
    atBothDepths(List.of(new Target(baton, TCP), new Target(valkey, TCP)));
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
      row(
          "GET, " + fabric,
          contenders.besideBusyLoops(node, usual, GET),
          contenders.besideBusyLoops(peer, usual, GET));
      row(
          "PUT, " + fabric,
          contenders.besideBusyLoops(node, usual, PUT),
          contenders.besideBusyLoops(peer, usual, PUT));
    }
  }

  void memory() throws Exception {
    for (Data data : largeStores()) {
      Probe growth =
          store -> {
            double empty = store.residentBytes();
            store.fill(data);
            double full = store.residentBytes();
            store.kill();
            return Map.of(
                "resident, MiB", full / MIB, "growth, B a key", (full - empty) / data.keys());
          };
      once(label(data), growth, contenders.nodeFor(data), contenders.peer(settings.peers().get(0)));
    }
    once(
        "--max-data 32GiB holding 10 MiB",
        store -> {
          double empty = baton.residentBytes();
          store.fill(new Data((10 << 20) / (Keys.BYTES + usual.valueBytes()), usual.valueBytes()));
          return Map.of("MiB more than an empty node", (store.residentBytes() - empty) / MIB);
        },
        contenders.node("Baton", "--max-data 32GiB"));
  }

  void oneSided() throws Exception {
    int keys = Math.toIntExact(settings.maxData() / 10 * 9 / contenders.entryBytes);
    Data data = new Data(keys, usual.valueBytes());
    String maxData = "--max-data " + settings.maxData();
    String warm = times(settings.warmup(), settings.duration());
    StoreProcess full = contenders.node("Baton", maxData);
    Probe afterRestart =
        store -> {
          store.fill(data);
          // This loads the client's classes, so that the next load begins when the node is ready.
          contenders.sharesOf(store, data, GET + " --warmup 0 --duration 1ms");
          store.kill();
          store.server();
          return contenders.sharesOf(store, data, GET + UNIFORM + " --warmup 0 --duration 1s");
        };
    row("uniform, the first second after kill -9", probe(afterRestart, full));
    row("uniform, after a warm-up", shares(full, data, GET + UNIFORM + warm));
    full.kill();
    long tenth = Math.max(Settings.MIN_SIZE, (long) keys * contenders.entryBytes / 10);
    StoreProcess small = contenders.node("Baton", maxData + " --region-size " + tenth);
    row("a region of a tenth of the data, uniform", shares(small, data, GET + UNIFORM + warm));
    row("a region of a tenth of the data, zipfian", shares(small, data, GET + warm));
    row(
        "a region of a tenth of the data, zipfian, half PUTs",
        shares(small, data, " --workload a" + warm));
  }

  private Contender shares(StoreProcess store, Data data, String flags) {
    return new Contender(
        store.title,
        () -> {
          store.fill(data);
          return contenders.sharesOf(store, data, flags);
        });
  }

  void restart() throws Exception {
    for (Data data : largeStores()) {
      StoreProcess node = contenders.nodeFor(data);
      StoreProcess peer = contenders.peer(settings.peers().get(0));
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

  /**
   * As many overwrites follow the inserts, and one node has no log, to show the pauses that have
   * another cause.
   */
  void pauses() throws Exception {
    Data all = largeStores().get(1);
    StoreProcess node = contenders.nodeFor(all);
    StoreProcess withoutLog = contenders.nodeWithoutLog(all);
    for (String operation : List.of("insert", "update")) {
      Path workload = testbed.newFile();
      Files.writeString(workload, operation + "proportion=1\noperationcount=" + all.keys());
      Probe longest =
          store -> {
            contenders.prepare(new Target(store, TCP), usual);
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
      once(Units.count(all.keys()) + " " + operation + "s", longest, node, valkey, withoutLog);
    }
  }

  void keys() throws Exception {
    Data few = largeStores().get(0);
    Data many = largeStores().get(1);
    Target small = new Target(label(few), contenders.nodeFor(few), TCP);
    Target large = new Target(label(many), contenders.nodeFor(many), TCP);
    String flags = UNIFORM + PIPELINED;
    row(
        "GET",
        contenders.timed(large, many, flags + GET),
        contenders.timed(small, few, flags + GET));
    row(
        "PUT",
        contenders.timed(large, many, flags + PUT),
        contenders.timed(small, few, flags + PUT));
  }

  void log() throws Exception {
    List<Target> nodes =
        contenders.withBaseline(
            new Target(contenders.node("With a log", ""), TCP),
            new Target(contenders.nodeWithoutLog(usual), TCP));
    speed("PUT, depth 1", usual, " --clients 50 --depth 1" + PUT, nodes);
    speed("PUT, depth 16", usual, PIPELINED + PUT, nodes);
  }

  void disk() throws Exception {
    Data data = largeStores().get(0);
    double entryMib = (Keys.BYTES + usual.valueBytes()) / MIB;
    Probe peak =
        store -> {
          Load load =
              contenders.start(
                  new Target(store, TCP), data, " --clients 8" + UNIFORM + PUT, Duration.ZERO);
          long most = 0;
          for (; load.process().isAlive(); Thread.sleep(50)) {
            most = Math.max(most, store.diskBytes());
          }
          return Map.of(
              "most on disk, MiB", (double) most / MIB,
              "live, MiB", data.keys() * entryMib,
              "overwritten, MiB", load.finish().get("ops") * entryMib);
        };
    row(label(data), probe(peak, contenders.nodeFor(data)), probe(peak, valkey));
  }

  void idle() throws Exception {
    int links = Math.max(1, settings.links() / 5);
    String oneGetASecond =
        "--skip-load --workload c --rate 1 --arrivals even --warmup 0 --duration 7d ";
    for (String fabric : List.of("tcp", "shm")) {
      Probe share =
          store -> {
            contenders.prepare(new Target(store, "--fabric " + fabric), usual);
            Load load =
                store.start(
                    usual.flags() + oneGetASecond + "--fabric " + fabric + " --clients " + links);
            load.process().awaitOutput("measuring");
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
    new ReplicaComparison(settings, fsync, testbed, contenders).addRows(table);
  }

  void transfers() throws Exception {
    for (String fabric : List.of("shm", "tcp")) {
      row(
          "one node, " + fabric,
          contenders.transfers(new Target(baton, "--fabric " + fabric), usual),
          contenders.transfers(new Target(valkey, TCP), usual));
    }
    baton.kill();
    valkey.kill();
    new ReplicaComparison(settings, fsync, testbed, contenders).addTransferRow(table);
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
                  contenders
                      .start(new Target(valkey, TCP), usual, flags, settings.warmup())
                      .finish();
              operations[0] = (long) result.get("ops");
              return Contenders.speedOf(result);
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

  private void atBothDepths(List<Target> targets) throws Exception {
    getsAndPuts("depth 1", usual, " --clients 50 --depth 1", targets);
    getsAndPuts("depth 16", usual, PIPELINED, targets);
  }

  private List<Target> allOnTcp() throws Exception {
    List<Target> all = contenders.withBaseline(new Target(baton, TCP), new Target(valkey, TCP));
    for (Peer other : settings.peers().subList(1, settings.peers().size())) {
      all.add(new Target(contenders.peer(other), TCP));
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
    row(
        label,
        targets.stream()
            .map(each -> contenders.timed(each, data, flags))
            .toArray(Contender[]::new));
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

  private static double secondsSince(long startNs) {
    return (double) (System.nanoTime() - startNs) / 1e9;
  }
}
