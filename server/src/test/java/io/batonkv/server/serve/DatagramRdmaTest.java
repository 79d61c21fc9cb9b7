package io.batonkv.server.serve;

import static io.batonkv.server.serve.ClientContract.bytes;
import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.batonkv.client.BatonClient;
import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.wire.Operation;
import io.batonkv.protocol.wire.Request;
import io.batonkv.transport.connect.Credentials;
import io.batonkv.transport.connect.DialSettings;
import io.batonkv.transport.connect.Dialer;
import io.batonkv.transport.link.AsyncSteps;
import io.batonkv.transport.link.DatagramProbe;
import io.batonkv.transport.link.LoopThread;
import io.batonkv.transport.link.Probe;
import io.batonkv.transport.link.Rig;
import io.batonkv.transport.rdma.FaultyWire;
import io.batonkv.transport.rpc.SipHash;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Future;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Calls by datagram on real verbs, with the node and its client at the two ends of a wire. */
@Tag("rdma")
class DatagramRdmaTest {
  private static final int KEYS = 8;

  private static Node node;
  private static BatonClient client;

  @BeforeAll
  static void start() throws IOException {
    assumeTrue(System.getenv("BATON_GUEST") != null, "it needs the guest's wire");
    node =
        Node.start(
            NodeSettings.builder()
                .port(0)
                .fabrics(List.of("rdma"))
                .set(Settings.RDMA_ADDRESSES, List.of(FaultyWire.NODE))
                .schedule(DatagramTest.ALWAYS)
                .workers(2)
                .regionSize(1 << 20)
                .build());
    client =
        BatonClient.builder()
            .nodes("127.0.0.1:" + node.port())
            .rdmaAddresses(FaultyWire.CLIENT.getHostAddress())
            .timeout(Rig.PATIENCE)
            .connect();
  }

  @AfterAll
  static void stop() throws IOException {
    if (node != null) {
      client.close();
      node.close();
    }
  }

  @Test
  void onAFaultyWireEachWriteCountsOnceAndInItsOrder() throws Exception {
    long repeated = metric("writes.repeated");
    long rejected = metric("datagrams.rejected");
    long[] rounds = {0};
    try (FaultyWire wire = new FaultyWire()) {
      Rig.eventually(
          "lost replies and repeated datagrams",
          () -> {
            incrementAndRead(4 * rounds[0]++, 4);
            return metric("writes.repeated") > repeated + 10
                && metric("datagrams.rejected") > rejected + 3;
          });
      assertTrue(wire.counts().lostDatagrams() > 0);
    }
  }

  @Test
  void aLightLinkLeavesItsOwnQueuePairsUntouched() throws Exception {
    try (FaultyWire wire = new FaultyWire()) {
      // A stall of this machine can send a link back to its connection for a while.
      Rig.eventually(
          "100 calls with no packet on the connection",
          () -> {
            FaultyWire.Counts before = wire.counts();
            for (int i = 0; i < 50; i++) {
              client.put(bytes("light" + i % KEYS), Rig.randomBytes(10 * i, i));
              assertArrayEquals(Rig.randomBytes(10 * i, i), client.get(bytes("light" + i % KEYS)));
            }
            FaultyWire.Counts after = wire.counts();
            return after.onConnections() == before.onConnections()
                && after.datagrams() >= before.datagrams() + 200;
          });

      long quiet = wire.counts().onConnections();
      client.put(bytes("too large for a datagram"), new byte[2000]);
      assertTrue(wire.counts().onConnections() > quiet);
    }
  }

  @Test
  void forgedReplayedAndReflectedDatagramsHaveNoEffect() throws Exception {
    DialSettings settings =
        new DialSettings("rdma", Credentials.NONE, Rig.PATIENCE, 2, List.of(FaultyWire.CLIENT));
    try (LoopThread thread = new LoopThread("test-forger");
        Dialer dialer = new Dialer(thread, settings)) {
      DatagramProbe own = dial(thread, dialer);
      DatagramProbe other = dial(thread, dialer);
      byte[] taken = put(own.path.key(), 1, "taken");
      own.send(taken);
      byte[] reply = Rig.take(own.arrivals);
      Rig.eventually("the genuine write", () -> client.delete(bytes("taken")));

      byte[] next = put(own.path.key(), 2, "forged");
      List<byte[]> bad = new ArrayList<>(List.of(taken, reply, put(other.path.key(), 2, "forged")));
      for (int at = 0; at < next.length; at++) {
        byte[] changed = next.clone();
        changed[at] ^= (byte) (1 << at % Byte.SIZE);
        bad.add(changed);
      }
      bad.add(Arrays.copyOf(next, next.length - 1));
      long rejected = metric("datagrams.rejected");
      long puts = metric("requests.put");
      assertTrue(other.send(next));
      bad.forEach(datagram -> assertTrue(own.send(datagram)));

      Rig.eventually("all refusals", () -> metric("datagrams.rejected") > rejected + bad.size());
      assertEquals(puts, metric("requests.put"));
      assertNull(client.get(bytes("taken")));
      assertNull(client.get(bytes("forged")));
      assertTrue(other.arrivals.isEmpty());

      // None of them has used up the sequence, or ended the link.
      own.send(next);
      Rig.eventually("the next genuine write", () -> client.get(bytes("forged")) != null);
    }
  }

  /** Makes all the calls before it waits for any. Each counter starts at {@code sum}. */
  private static void incrementAndRead(long sum, int times) throws Exception {
    List<Future<Long>> sums = new ArrayList<>();
    List<Future<byte[]>> reads = new ArrayList<>();
    for (int i = 0; i < times * KEYS; i++) {
      sums.add(client.async().increment(bytes("count" + i % KEYS), 1));
      reads.add(client.async().get(bytes("count" + i % KEYS)));
    }
    for (int i = 0; i < times * KEYS; i++) {
      long expected = sum + 1 + i / KEYS;
      assertEquals(expected, Rig.await(sums.get(i)));
      assertArrayEquals(bytes(Long.toString(expected)), Rig.await(reads.get(i)));
    }
  }

  private static DatagramProbe dial(LoopThread thread, Dialer dialer) throws Exception {
    Probe end =
        Rig.await(
            AsyncSteps.on(
                thread,
                () ->
                    dialer
                        .to(List.of(node.address()))
                        .connect()
                        .thenApply(made -> new Probe(made.link()))));
    return new DatagramProbe(thread, end.link);
  }

  /** A datagram with one PUT of an empty value, laid out as {@code DatagramChannel} has it. */
  private static byte[] put(byte[] linkKey, long sequence, String key) {
    int bodyBytes = Request.size(key.length(), 0) + Request.SEQUENCE_BYTES;
    ByteBuffer out = ByteBuffer.allocate(35 + bodyBytes).order(LITTLE_ENDIAN);
    out.putLong(8, sequence).putShort(25, (short) bodyBytes).putLong(27, sequence);
    int at =
        Request.putHeader(out, 35, Operation.PUT, (byte) 0, key.length(), Request.ANY_VERSION, 0);
    out.put(Request.putSequence(out, at, 1, sequence, ClusterMap.FIRST_VERSION), bytes(key));
    return out.putLong(0, new SipHash(linkKey).of(out, 8, out.capacity() - 8)).array();
  }

  private static long metric(String name) {
    return (Long) node.metrics().getGauges().get(name).getValue();
  }
}
