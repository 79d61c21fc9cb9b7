package io.batonkv.loadgen.check;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.client.BatonClient;
import io.batonkv.client.Watch;
import io.batonkv.server.cli.ChildProcess;
import io.batonkv.server.config.ExitStatus;
import io.batonkv.server.serve.NodeSettings;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** What someone who taps the network learns from a cluster on default settings. */
@Timeout(300)
class TrafficCaptureTest {
  private static final String KEY = "marked-key/";
  private static final String SMALL = "marked-small-value";
  private static final String LARGE = "marked-large-value";
  private static final String COMMITTED = "marked-committed-value";
  private static final String USER = "marked-user";
  private static final List<String> MARKERS = List.of(KEY, SMALL, LARGE, COMMITTED, USER);

  private static final int SMALL_VALUES = 200;
  private static final int LARGE_VALUES = 16;
  private static final int TRANSACTIONS = 5;
  private static final byte[] LARGE_VALUE = bytes(LARGE.repeat(4000));
  private static final int LOAD_BYTES = LARGE_VALUES * LARGE_VALUE.length;
  private static final Path CAPTURE = Path.of("traffic.pcap");

  @TempDir Path directory;

  @Test
  void loadFailoverAndBackupShowNothingButTls() throws Exception {
    runInSandbox(Scenario.DEFAULTS);
  }

  @Test
  void withTlsOffTheSameChecksFindEveryMarker() throws Exception {
    runInSandbox(Scenario.TLS_OFF);
  }

  private void runInSandbox(Scenario scenario) throws Exception {
    Sandboxes.requireCapture();
    try (ChildProcess run =
        new ChildProcess(Scenario.class, directory, Map.of(), scenario.name())) {
      System.out.print(run.assertExits(0).out());
    }
  }

  /** Goes into a sandbox, and asserts there. */
  enum Scenario {
    DEFAULTS,
    TLS_OFF;

    public static void main(String[] args) throws Exception {
      if (!Sandbox.isInside()) {
        System.exit(Sandbox.find().run(Scenario.class, List.of(args)));
      }
      Sandbox.exitWithTheOutside(ExitStatus.COULD_NOT);
      Files.writeString(CapturedCluster.SECRET, UUID.randomUUID().toString());
      boolean tlsOff = valueOf(args[0]) == TLS_OFF;
      try (NamespaceNetwork network = new NamespaceNetwork();
          CapturedCluster cluster = new CapturedCluster(network, tlsOff ? 1 : 3, tlsOff);
          Tcpdump tcpdump = new Tcpdump(network, CAPTURE)) {
        for (NetworkHost host : cluster.hosts) {
          cluster.start(host);
        }
        if (tlsOff) {
          expectCleartext(cluster, tcpdump);
        } else {
          expectOnlyTls(cluster, tcpdump);
        }
      }
    }
  }

  private static void expectOnlyTls(CapturedCluster cluster, Tcpdump tcpdump) throws Exception {
    assertRdmaIsWithheld(cluster);
    cluster.awaitHealthy();
    String userSecret = addUser(cluster);
    NetworkHost victim = cluster.hosts.get(0);
    try (BatonClient client = cluster.connect(bytes(userSecret))) {
      load(client, "healthy/");
      cluster.kill(victim);
      load(client, "failed-over/");
      cluster.start(victim);
      cluster.awaitReady(victim);
      cluster.awaitHealthy();
    }
    cluster.operate("backup backup");
    assertTrue(Files.size(Path.of("backup")) > 2L * LOAD_BYTES);
    CapturedTraffic traffic = finish(cluster, tcpdump);

    assertTheDataCrossed(cluster, traffic);
    String random = userSecret.substring(userSecret.lastIndexOf(':') + 1);
    List<String> hidden = new ArrayList<>(MARKERS);
    hidden.add(Files.readString(CapturedCluster.SECRET));
    hidden.add(random);
    hidden.add(new String(HexFormat.of().parseHex(random), ISO_8859_1));
    assertEquals(List.of(), traffic.find(hidden));
    // A remote key has no marker. These two leave it no place but inside TLS.
    assertEquals(List.of(), traffic.whyNotTls());
    assertEquals(List.of(), traffic.strays);
    System.out.println("on default settings: " + traffic);
  }

  /** No secret is looked for, since even without TLS only proofs of one are sent. */
  private static void expectCleartext(CapturedCluster cluster, Tcpdump tcpdump) throws Exception {
    cluster.awaitReady(cluster.hosts.get(0));
    try (BatonClient client = cluster.connect(bytes(addUser(cluster)))) {
      load(client, "clear/");
    }
    CapturedTraffic traffic = finish(cluster, tcpdump);

    assertEquals(MARKERS, traffic.find(MARKERS));
    long used = traffic.streams.stream().filter(stream -> stream.bytes().length > 0).count();
    assertEquals(used, traffic.whyNotTls().size());
    System.out.println("with --tls off: " + traffic);
  }

  private static void assertRdmaIsWithheld(CapturedCluster cluster) throws Exception {
    assertSaysOnceHowToOfferRdma(cluster.doctor(cluster.hosts.get(0)));
    for (NetworkHost host : cluster.hosts) {
      String ready = cluster.awaitReady(host);
      assertTrue(ready.endsWith(" with shm,tcp"), ready);
      assertSaysOnceHowToOfferRdma(Files.readString(CapturedCluster.log(host)));
    }
  }

  private static void assertSaysOnceHowToOfferRdma(String output) {
    List<String> lines = output.lines().filter(line -> line.contains("--fabrics rdma")).toList();
    assertEquals(1, lines.size(), output);
    assertTrue(lines.get(0).endsWith(" not offered: " + NodeSettings.RDMA_IS_OPT_IN), output);
  }

  /** Otherwise the capture could be clean only because the data went some other way. */
  private static void assertTheDataCrossed(CapturedCluster cluster, CapturedTraffic traffic) {
    String client = cluster.clientHost.address();
    List<String> nodes = cluster.hosts.stream().map(NetworkHost::address).toList();
    long written = 0;
    long read = 0;
    for (String node : nodes) {
      long replicated = 0;
      for (String peer : nodes) {
        assertTrue(peer.equals(node) || traffic.bytesSent(peer, node) > 0, peer + " to " + node);
        replicated += traffic.bytesSent(peer, node);
      }
      long fromClient = traffic.bytesSent(client, node);
      assertTrue(fromClient > 0, "the client sent nothing to " + node);
      // Every node has a copy of both loads, the victim by catching up.
      assertTrue(fromClient + replicated > 2L * LOAD_BYTES, node + " got " + replicated);
      written += fromClient;
      read += traffic.bytesSent(node, client);
    }
    assertTrue(written > 2L * LOAD_BYTES, "the client sent " + written);
    // Each of the two loads comes back by GET, by the watch and in the backup.
    assertTrue(read > 6L * LOAD_BYTES, "the client got " + read);
  }

  private static String addUser(CapturedCluster cluster) throws Exception {
    return cluster.operate("user add " + USER + " --role write").strip();
  }

  private static void load(BatonClient client, String phase) {
    String prefix = KEY + phase;
    try (Watch watch = client.watch(bytes(prefix))) {
      List<byte[]> keys =
          IntStream.range(0, SMALL_VALUES).mapToObj(i -> bytes(prefix + "small" + i)).toList();
      client.multiPut(keys, keys.stream().map(key -> bytes(SMALL)).toList());
      client.multiGet(keys).forEach(value -> assertArrayEquals(bytes(SMALL), value));
      for (int i = 0; i < LARGE_VALUES; i++) {
        client.put(bytes(prefix + "large" + i), LARGE_VALUE);
        assertArrayEquals(LARGE_VALUE, client.get(bytes(prefix + "large" + i)));
      }
      for (int i = 0; i < TRANSACTIONS; i++) {
        List<byte[]> pair = keys.subList(2 * i, 2 * i + 2);
        client.transact(
            transaction -> {
              pair.forEach(key -> transaction.put(key, bytes(COMMITTED)));
              return transaction.get(keys.get(SMALL_VALUES - 1));
            });
      }
      for (int i = 0; i < SMALL_VALUES + LARGE_VALUES + 2 * TRANSACTIONS; i++) {
        assertNotNull(watch.poll(Duration.ofMinutes(1)), "change " + i);
      }
    }
  }

  private static CapturedTraffic finish(CapturedCluster cluster, Tcpdump tcpdump) throws Exception {
    cluster.close();
    tcpdump.finish();
    return new CapturedTraffic(CAPTURE);
  }

  private static byte[] bytes(String text) {
    return text.getBytes(ISO_8859_1);
  }
}
