package io.batonkv.loadgen.compare;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.batonkv.loadgen.check.FreePorts;
import io.batonkv.loadgen.compare.StoreProcess.Data;
import io.batonkv.loadgen.load.Distribution;
import io.batonkv.loadgen.load.Keys;
import io.batonkv.loadgen.load.Transfer;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.URI;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.LongUnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.HdrHistogram.Histogram;

/** Three etcd members on their default settings, and closed loops of PUTs or transfers on them. */
final class EtcdCluster {
  static final String PROGRAM = "etcd";
  private static final int MEMBERS = 3;

  private interface LinkLoop {
    Histogram run(long fromNs, long toNs) throws IOException;
  }

  final List<StoreProcess> members = new ArrayList<>();

  EtcdCluster(Testbed testbed) throws Exception {
    int firstPort = FreePorts.findFree(2 * MEMBERS);
    String peers =
        IntStream.range(0, MEMBERS)
            .mapToObj(i -> "m" + i + "=" + url(firstPort + MEMBERS + i))
            .collect(Collectors.joining(","));
    for (int i = 0; i < MEMBERS; i++) {
      String forClients = url(firstPort + i);
      String forPeers = url(firstPort + MEMBERS + i);
      List<String> flags =
          List.of(
              "--name=m" + i,
              "--initial-cluster=" + peers,
              "--listen-client-urls=" + forClients,
              "--advertise-client-urls=" + forClients,
              "--listen-peer-urls=" + forPeers,
              "--initial-advertise-peer-urls=" + forPeers);
      members.add(testbed.etcd(firstPort + i, flags));
    }
  }

  /** Starts the members if need be. Loads go to the leader, which spares etcd passing them on. */
  InetSocketAddress awaitLeader() throws Exception {
    for (StoreProcess member : members) {
      member.server();
    }
    List<InetSocketAddress> leaders = new ArrayList<>();
    Callable<Boolean> found =
        () -> {
          for (StoreProcess member : members) {
            if (isLeader(member)) {
              return leaders.add(member.address);
            }
          }
          return false;
        };
    members.get(0).server().await("elect a leader", found);
    return leaders.get(0);
  }

  /**
   * Starts a thread for each link. Each gives the latencies of the PUTs that ended after the
   * warm-up and within the duration.
   */
  static List<Future<Histogram>> startPuts(
      InetSocketAddress leader,
      Data data,
      int links,
      int depth,
      Duration warmup,
      Duration duration) {
    return start(
        links, warmup, duration, (fromNs, toNs) -> drive(leader, data, depth, fromNs, toNs));
  }

  /** The same for transfers between uniformly chosen accounts, one at a time on each link. */
  static List<Future<Histogram>> startTransfers(
      InetSocketAddress leader, Data data, int links, Duration warmup, Duration duration) {
    return start(links, warmup, duration, (fromNs, toNs) -> transfer(leader, data, fromNs, toNs));
  }

  static ProtoMessage putRequest(byte[] key, byte[] value) {
    return new ProtoMessage().add(1, key).add(2, value);
  }

  private static List<Future<Histogram>> start(
      int links, Duration warmup, Duration duration, LinkLoop loop) {
    long fromNs = System.nanoTime() + warmup.toNanos();
    long toNs = fromNs + duration.toNanos();
    ExecutorService threads = Executors.newFixedThreadPool(links);
    List<Future<Histogram>> results = new ArrayList<>();
    for (int i = 0; i < links; i++) {
      results.add(threads.submit(() -> loop.run(fromNs, toNs)));
    }
    threads.shutdown();
    return results;
  }

  private static Histogram drive(
      InetSocketAddress leader, Data data, int depth, long fromNs, long toNs) throws IOException {
    SplittableRandom random = new SplittableRandom();
    LongUnaryOperator keys = Distribution.ZIPFIAN.chooser(data.keys(), random);
    byte[] value = new byte[data.valueBytes()];
    random.nextBytes(value);
    Histogram latenciesNs = new Histogram(3);
    try (EtcdLink link = new EtcdLink(leader, "Put")) {
      for (int inFlight = 0; ; inFlight--) {
        for (; inFlight < depth; inFlight++) {
          link.start(
              putRequest(Keys.name(keys.applyAsLong(data.keys())).getBytes(US_ASCII), value));
        }
        long latencyNs = link.await().latencyNs();
        long nowNs = System.nanoTime();
        if (nowNs >= toNs) {
          return latenciesNs;
        } else if (nowNs >= fromNs) {
          latenciesNs.recordValue(latencyNs);
        }
      }
    }
  }

  private static Histogram transfer(InetSocketAddress leader, Data data, long fromNs, long toNs)
      throws IOException {
    SplittableRandom random = new SplittableRandom();
    Transfer transfer = new Transfer(data.valueBytes());
    Histogram latenciesNs = new Histogram(3);
    try (EtcdAccounts accounts = new EtcdAccounts(leader)) {
      for (long startNs = System.nanoTime(); startNs < toNs; ) {
        accounts.commit(transfer.choose(random::nextLong, data.keys(), random));
        long endNs = System.nanoTime();
        if (endNs >= fromNs && endNs < toNs) {
          latenciesNs.recordValue(endNs - startNs);
        }
        startNs = endNs;
      }
    }
    return latenciesNs;
  }

  private static boolean isLeader(StoreProcess member) throws IOException {
    URI metrics = URI.create(url(member.address.getPort()) + "/metrics");
    try (InputStream page = metrics.toURL().openConnection(Proxy.NO_PROXY).getInputStream()) {
      return new String(page.readAllBytes(), US_ASCII).contains("\netcd_server_is_leader 1");
    }
  }

  private static String url(int port) {
    return "http://127.0.0.1:" + port;
  }
}
