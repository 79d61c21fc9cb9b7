package io.batonkv.loadgen.compare;

import static io.batonkv.loadgen.compare.Contenders.BLOCKING;
import static io.batonkv.loadgen.compare.Contenders.TCP;
import static io.batonkv.loadgen.compare.Testbed.words;
import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.WRITE;

import io.batonkv.loadgen.bench.OwnCluster;
import io.batonkv.loadgen.compare.CompareSettings.Peer;
import io.batonkv.loadgen.compare.Contenders.Target;
import io.batonkv.loadgen.compare.RatioTable.Contender;
import io.batonkv.loadgen.compare.StoreProcess.Data;
import io.batonkv.loadgen.compare.StoreProcess.Load;
import io.batonkv.loadgen.compare.StoreProcess.LoadResult;
import io.batonkv.loadgen.report.Latency;
import io.batonkv.transport.connect.Credentials;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import org.HdrHistogram.Histogram;
import org.jspecify.annotations.Nullable;

/** Three nodes beside other stores that keep three copies, all on this host's cores and disk. */
final class ReplicaComparison {
  private static final int LINKS = 50;
  private static final int DEPTH = 16;

  /**
   * Three JVMs that share their cores compile for long, and each loads Chronicle Map after a
   * minute. So the nodes begin with a load that lasts so many times the warm-up.
   */
  private static final int FIRST_WARMUPS = 10;

  private static final int BLOCK_BYTES = 4096;
  private static final int BARE_FILE_BLOCKS = 256;

  /** One run of PUTs, and the processor time that its servers took meanwhile. */
  private record Sample(double perSecond, double p50Micros, double p99Micros, double cores) {}

  private interface Measurement {
    Sample take(int links, int depth) throws Exception;
  }

  private record Column(String title, Measurement measurement) {}

  private final CompareSettings settings;
  private final String fsync;
  private final Testbed testbed;
  private final Contenders contenders;
  private final Data data;
  private final Peer peer;
  private final List<StoreProcess> nodes;
  private final StoreProcess oneNode;
  private final List<StoreProcess> peers;
  private final @Nullable EtcdCluster etcd;
  private boolean warm;
  private boolean etcdHasAccounts;

  ReplicaComparison(CompareSettings settings, String fsync, Testbed testbed, Contenders contenders)
      throws Exception {
    this.settings = settings;
    this.fsync = fsync;
    this.testbed = testbed;
    this.contenders = contenders;
    data = new Data(settings.keys(), settings.valueBytes());
    StoreProcess first = contenders.node("Three nodes", "");
    String join = "--join " + first.hostAndPort();
    nodes = List.of(first, contenders.node("node 2", join), contenders.node("node 3", join));
    oneNode = contenders.node("One node", "");
    peer = settings.peers().get(0);
    StoreProcess primary = contenders.peer(peer);
    String follow = "--replicaof 127.0.0.1 " + primary.address.getPort();
    peers = List.of(primary, contenders.peer(peer, follow), contenders.peer(peer, follow));
    // etcd has no other policy.
    etcd = syncsAlways() && whyNoEtcd(settings, testbed) == null ? new EtcdCluster(testbed) : null;
  }

  /** Null if etcd can take part. */
  static @Nullable String whyNoEtcd(CompareSettings settings, Testbed testbed) throws Exception {
    if (settings.valueBytes() > EtcdLink.MAX_VALUE_BYTES) {
      return "its driver takes values of at most " + EtcdLink.MAX_VALUE_BYTES + " B";
    }
    try {
      testbed.run(List.of(EtcdCluster.PROGRAM, "--version"));
      return null;
    } catch (IOException e) {
      return e.getMessage();
    }
  }

  void addRows(RatioTable table) throws Exception {
    List<Column> columns = new ArrayList<>();
    columns.add(new Column("Three nodes", (links, depth) -> put(awaitNodes(), links, depth)));
    columns.add(
        new Column(
            peer.title + " and two replicas", (links, depth) -> put(awaitPeers(), links, depth)));
    EtcdCluster cluster = etcd;
    if (cluster != null) {
      columns.add(new Column("Three of etcd", (links, depth) -> put(cluster, links, depth)));
    }
    List<Contender> onEqualLinks =
        new ArrayList<>(List.of(throughput(columns.get(0), nodes.size())));
    columns.stream().skip(1).forEach(each -> onEqualLinks.add(throughput(each, 1)));
    table.row("PUT, 50 links, " + fsync, onEqualLinks);
    columns.add(new Column(oneNode.title, (links, depth) -> put(List.of(oneNode), links, depth)));
    table.row(
        "PUT, 50 clients, " + fsync, columns.stream().map(each -> throughput(each, 1)).toList());
    if (syncsAlways()) {
      columns.add(1, new Column("Write and sync", (links, depth) -> writeAndSync()));
    }
    table.row(
        "PUT, one caller, " + fsync, columns.stream().map(ReplicaComparison::latency).toList());

    String gets = " --workload c --clients " + LINKS + " --depth " + DEPTH;
    Contender onCluster =
        new Contender(
            "Three nodes",
            () ->
                contenders
                    .timed(new Target(awaitNodes().get(0), TCP), data, gets)
                    .measurement()
                    .call());
    table.row(
        "GET, " + fsync,
        List.of(onCluster, contenders.timed(new Target(oneNode, TCP), data, gets)));
  }

  void addTransferRow(RatioTable table) throws Exception {
    List<Contender> stores = new ArrayList<>();
    stores.add(
        new Contender(
            "Three nodes",
            () ->
                contenders
                    .transfers(new Target(awaitNodes(Contenders.TRANSFERS).get(0), TCP), data)
                    .measurement()
                    .call()));
    EtcdCluster cluster = etcd;
    if (cluster != null) {
      stores.add(new Contender("Three of etcd", () -> transfer(cluster)));
    }
    table.row("three nodes, tcp, " + fsync, stores);
  }

  private Map<String, Double> transfer(EtcdCluster cluster) throws Exception {
    InetSocketAddress leader = cluster.awaitLeader();
    try (EtcdAccounts accounts = new EtcdAccounts(leader)) {
      if (!etcdHasAccounts) {
        etcdHasAccounts = true;
        accounts.open(data);
      }
      testbed.awaitQuiet();
      Sample sample =
          sampleOf(
              EtcdCluster.startTransfers(
                  leader, data, LINKS, settings.warmup(), settings.duration()),
              0);
      long total = accounts.total(data);
      if (total != 0) {
        throw new IOException("the total of the accounts in etcd changed by " + total);
      }
      return Map.of("ops/s", sample.perSecond, "p99, us", sample.p99Micros);
    }
  }

  /**
   * A client has a link to each node, and its depth is spread over them. With {@code spread} nodes,
   * that many times fewer clients that are as much deeper have the links and depth of one server's.
   */
  private static Contender throughput(Column column, int spread) {
    return new Contender(
        column.title,
        () -> {
          Sample sample = column.measurement.take((LINKS + spread - 1) / spread, DEPTH * spread);
          if (sample.perSecond == 0) {
            throw new IOException("no operation ended in the measured time: raise --duration");
          }
          return Map.of(
              "ops/s",
              sample.perSecond,
              "p99, us",
              sample.p99Micros,
              "servers' CPU a PUT, us",
              1e6 * sample.cores / sample.perSecond);
        });
  }

  private static Contender latency(Column column) {
    return new Contender(
        column.title,
        () -> {
          Sample sample = column.measurement.take(1, 1);
          return Map.of("p50, us", sample.p50Micros, "p99, us", sample.p99Micros);
        });
  }

  private boolean syncsAlways() {
    return fsync.equals("always");
  }

  private List<StoreProcess> awaitNodes() throws Exception {
    oneNode.server();
    return awaitNodes(" --workload write --clients " + LINKS + " --depth " + DEPTH);
  }

  /** The flags are those of the load that warms them up. */
  private List<StoreProcess> awaitNodes(String flags) throws Exception {
    for (StoreProcess node : nodes) {
      node.server();
    }
    OwnCluster.awaitHealthy(List.of(nodes.get(0).address), Credentials.NONE);
    if (!warm) {
      warm = true;
      Duration first = settings.warmup().multipliedBy(FIRST_WARMUPS);
      contenders.start(new Target(nodes.get(0), TCP), data, flags, first).finish();
    }
    return nodes;
  }

  private List<StoreProcess> awaitPeers() throws Exception {
    for (StoreProcess store : peers) {
      store.server();
    }
    List<String> ask =
        words(
            List.of(peer.tool("cli")),
            "-h 127.0.0.1 -p " + peers.get(0).address.getPort() + " info replication");
    peers
        .get(0)
        .server()
        .await(
            "get its replicas",
            () ->
                testbed.run(ask).lines().filter(line -> line.contains("state=online")).count()
                    == peers.size() - 1);
    return peers;
  }

  /** The load is given the first server's address. */
  private Sample put(List<StoreProcess> servers, int links, int depth) throws Exception {
    StoreProcess first = servers.get(0);
    boolean blocking = links == 1 && first.kind == StoreProcess.Kind.BATON;
    String flags = " --workload write --clients " + links + " --depth " + depth;
    Load load =
        contenders.start(
            new Target(first, blocking ? TCP + BLOCKING : TCP), data, flags, settings.warmup());
    load.process().awaitOutput("connected to");
    double cores = coresAfterWarmup(servers);
    LoadResult result = load.finish();
    return new Sample(
        result.get("opsPerSecond"),
        result.latencyMicros("p50"),
        result.latencyMicros("p99"),
        cores);
  }

  private Sample put(EtcdCluster cluster, int links, int depth) throws Exception {
    InetSocketAddress leader = cluster.awaitLeader();
    testbed.awaitQuiet();
    List<Future<Histogram>> results =
        EtcdCluster.startPuts(leader, data, links, depth, settings.warmup(), settings.duration());
    return sampleOf(results, coresAfterWarmup(cluster.members));
  }

  private Sample sampleOf(List<Future<Histogram>> results, double cores) throws Exception {
    Histogram latenciesNs = new Histogram(3);
    for (Future<Histogram> result : results) {
      latenciesNs.add(result.get());
    }
    return sampleOf(latenciesNs, cores);
  }

  /** Overwrites a block at a time, as a node does in a segment of its log that it uses again. */
  private Sample writeAndSync() throws Exception {
    testbed.awaitQuiet();
    Histogram latenciesNs = new Histogram(3);
    try (FileChannel file = FileChannel.open(testbed.newFile(), CREATE_NEW, WRITE)) {
      ByteBuffer block = ByteBuffer.allocateDirect(BLOCK_BYTES);
      for (int i = 0; i < BARE_FILE_BLOCKS; i++) {
        file.write(block.clear());
      }
      file.force(true);
      long endNs = System.nanoTime() + settings.duration().toNanos();
      for (long i = 0; System.nanoTime() < endNs; i++) {
        long startNs = System.nanoTime();
        file.write(block.clear().putLong(0, i), i % BARE_FILE_BLOCKS * BLOCK_BYTES);
        file.force(false);
        latenciesNs.recordValue(System.nanoTime() - startNs);
      }
    }
    return sampleOf(latenciesNs, 0);
  }

  private Sample sampleOf(Histogram latenciesNs, double cores) {
    Latency latency = Latency.of(latenciesNs);
    double perSecond =
        1e9 * (double) latenciesNs.getTotalCount() / (double) settings.duration().toNanos();
    return new Sample(perSecond, latency.p50(), latency.p99(), cores);
  }

  /** How many cores the servers keep busy, in the measured time of a load that has just begun. */
  private double coresAfterWarmup(List<StoreProcess> servers) throws Exception {
    Thread.sleep(settings.warmup().toMillis());
    Duration before = cpuOf(servers);
    long startNs = System.nanoTime();
    Thread.sleep(settings.duration().toMillis());
    return (double) cpuOf(servers).minus(before).toNanos() / (double) (System.nanoTime() - startNs);
  }

  private static Duration cpuOf(List<StoreProcess> servers) throws Exception {
    Duration sum = Duration.ZERO;
    for (StoreProcess store : servers) {
      sum = sum.plus(store.server().cpu());
    }
    return sum;
  }
}
