package io.batonkv.transport.rdma;

import static io.batonkv.transport.link.Rig.await;
import static io.batonkv.transport.link.Rig.eventually;
import static io.batonkv.transport.link.Rig.randomBytes;
import static io.batonkv.transport.link.Rig.take;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.transport.connect.Connector;
import io.batonkv.transport.link.DatagramPath;
import io.batonkv.transport.link.DatagramProbe;
import io.batonkv.transport.link.LoopThread;
import io.batonkv.transport.link.Probe;
import io.batonkv.transport.link.RegionMemory;
import io.batonkv.transport.link.Rig;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The port on real verbs. Each test has one rail, so that its links share one port at each end. */
@Tag("rdma")
class RdmaDatagramTest {
  private static final byte[] CLIENT = {};
  private static final byte[] PEER = {1};

  private record Pair(Probe client, Probe node) {}

  private final RegionMemory region = Rig.fullRegion(4096);
  private final BlockingQueue<Probe> accepted = new LinkedBlockingQueue<>();
  private Rig rig;

  @AfterEach
  void stop() {
    if (rig != null) {
      rig.close();
    }
  }

  @Test
  void strayShortAndOversizedArrivalsAreDroppedAndDoNotStopThePort() throws Exception {
    serve(1);
    Pair pair = connect(CLIENT);
    RdmaDatagramPath path = pathOf(pair.client);
    Pair unstarted = connect(CLIENT);
    DatagramProbe node = new DatagramProbe(rig.nodeThread, pair.node.link);
    DatagramProbe client = new DatagramProbe(rig.clientThread, pair.client.link);
    assertEquals(1020, path.maxBytes());

    DatagramAddress to = path.peer;
    // So that the slots which a short arrival might be read from begin with the path's number.
    for (int i = 0; i < 128; i++) {
      assertTrue(client.send(new byte[1]));
      take(node.arrivals);
    }
    for (int bytes : new int[] {1, 3, 1025, 1048, 1049, 4096}) {
      sendRaw(rig.clientThread, path, to, bytes, true);
    }
    // The second of these shares the path's bucket.
    for (int stray :
        new int[] {to.path() - 1, to.path() + 512, pathOf(unstarted.node).own.path()}) {
      DatagramAddress other = new DatagramAddress(to.queuePair(), to.queueKey(), stray, to.mtu());
      sendRaw(rig.clientThread, path, other, 100, true);
    }
    sendRaw(rig.clientThread, path, to, 12, true);

    assertEquals(8, take(node.arrivals).length);
    assertTrue(node.arrivals.isEmpty());
  }

  @Test
  void aFailedWorkRequestCostsOnlyDatagrams() throws Exception {
    serve(1);
    Pair pair = connect(CLIENT);
    DatagramProbe node = new DatagramProbe(rig.nodeThread, pair.node.link);
    DatagramProbe client = new DatagramProbe(rig.clientThread, pair.client.link);
    RdmaDatagramPath path = pathOf(pair.node);

    for (int failures = 0; failures < 2; failures++) {
      client.arrivals.clear();
      sendRaw(rig.nodeThread, path, path.peer, 200, false);
      eventually("a datagram after the reset", () -> carries(node, client));
      // Through every slot, and round again.
      for (int i = 0; i < 150; i++) {
        assertTrue(client.send(randomBytes(300, i)));
        assertArrayEquals(randomBytes(300, i), take(node.arrivals));
      }
    }

    rig.clientThread.await(() -> pair.client.send(new byte[5]));
    assertEquals(5, take(pair.node.messages).length);
    assertFalse(pair.node.closed.isDone() || pair.client.closed.isDone());
  }

  @Test
  void aPortHasRoomForADatagramFromEveryLinkAtOnce() throws Exception {
    serve(200);
    int links = 130;
    List<DatagramProbe> clients = new ArrayList<>();
    List<DatagramProbe> nodes = new ArrayList<>();
    for (CompletableFuture<Probe> dial :
        Stream.generate(() -> rig.dial(Probe::new)).limit(links).toList()) {
      clients.add(new DatagramProbe(rig.clientThread, await(dial).link));
      nodes.add(new DatagramProbe(rig.nodeThread, take(accepted).link));
    }

    // The node polls for none until all have been posted, and no send completes in between.
    rig.nodeThread.await(
        () -> {
          rig.clientThread.await(
              () -> clients.forEach(each -> assertTrue(each.send(each.path.key()))));
          rig.clientThread.await(() -> {});
        });

    for (DatagramProbe node : nodes) {
      assertArrayEquals(node.path.key(), take(node.arrivals));
    }
  }

  @Test
  void aPortTakesNoRequestWhoseAnswersItCouldNotSend() throws Exception {
    serve(1);
    Pair pair = connect(CLIENT);
    DatagramProbe client = new DatagramProbe(rig.clientThread, pair.client.link);
    RdmaDatagramPath path = pathOf(pair.node);
    BlockingQueue<Boolean> answers = new LinkedBlockingQueue<>();
    DatagramPath.Receiver answerThirtyTimes =
        (buffer, offset, length) -> {
          for (int i = 0; i < 30; i++) {
            boolean room = path.claim(1) != null;
            if (room) {
              path.send();
            }
            answers.add(room);
          }
        };

    // The node finds all ten at once, and has 128 sends.
    rig.nodeThread.await(
        () -> {
          path.start(answerThirtyTimes);
          for (int i = 0; i < 10; i++) {
            assertTrue(client.send(new byte[1]));
          }
          rig.clientThread.await(() -> {});
        });

    for (int i = 0; i < 300; i++) {
      assertTrue(take(answers), "answer " + i);
    }
  }

  @Test
  void linksToOneHostShareAHandleThatIsRefreshedAndEndsWithTheLast() throws Exception {
    serve(2);
    Pair first = connect(CLIENT);
    Pair second = connect(CLIENT);
    DatagramProbe node = new DatagramProbe(rig.nodeThread, second.node.link);
    DatagramProbe client = new DatagramProbe(rig.clientThread, second.client.link);
    RdmaDatagramPath path = pathOf(second.node);
    AddressHandles handles = path.port.handles;
    long stale = path.handle();
    assertEquals(stale, pathOf(first.node).handle());

    rig.nodeThread.await(path::refresh);
    eventually("a new handle alone", () -> path.handle() != stale && handles.count() == 1);
    rig.clientThread.await(first.client.link::close);
    await(first.node.closed);
    assertTrue(node.send(new byte[7]));
    assertEquals(7, take(client.arrivals).length);

    rig.clientThread.await(second.client.link::close);
    eventually(
        "the handles' end",
        () -> handles.count() == 0 && pathOf(second.client).port.handles.count() == 0);
  }

  @Test
  void aLinkBetweenNodesHasNoDatagrams() throws Exception {
    serve(1);
    assertHasNoDatagrams(connect(PEER));
  }

  @Test
  void aNodeThatTakesNoDatagramsLeavesItsClientsWithout() throws Exception {
    serve(0);
    assertHasNoDatagrams(connect(CLIENT));
  }

  @Test
  void aStockLibraryGivesLinksWithoutDatagramsAndTheNodeSaysSo(@TempDir Path directory)
      throws Exception {
    StockLibrary.writeTo(directory);
    Process child =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "--add-exports=java.base/sun.nio.ch=ALL-UNNAMED",
                "-Djava.library.path=" + directory,
                "-cp",
                System.getProperty("java.class.path"),
                OnStockLibrary.class.getName())
            .redirectErrorStream(true)
            .start();
    String said = new String(child.getInputStream().readAllBytes(), UTF_8);

    assertEquals(0, child.waitFor(), said);
    assertEquals(1, said.lines().filter(line -> line.contains("uses turns alone")).count(), said);
  }

  /** Shows that the other tests on this wire meet all three faults. */
  @Test
  void theFaultyWireLosesRepeatsAndReorders() throws Exception {
    try (FaultyWire wire = new FaultyWire()) {
      serve(FaultyWire.NODE, FaultyWire.CLIENT, 1);
      Pair pair = connect(CLIENT);
      DatagramProbe node = new DatagramProbe(rig.nodeThread, pair.node.link);
      DatagramProbe client = new DatagramProbe(rig.clientThread, pair.client.link);
      BitSet seen = new BitSet();
      int sent = 0;
      int repeated = 0;
      int late = 0;
      while (repeated == 0 || late == 0 || wire.counts().lostDatagrams() == 0) {
        assertTrue(sent < 10_000, repeated + " were repeated, and " + late + " late");
        int first = sent;
        sent += 50;
        rig.clientThread.await(
            () -> {
              for (int number = first; number < first + 50; number++) {
                client.send(ByteBuffer.allocate(Integer.BYTES).putInt(number).array());
              }
            });
        for (byte[] next; (next = node.arrivals.poll(50, MILLISECONDS)) != null; ) {
          int number = ByteBuffer.wrap(next).getInt();
          repeated += seen.get(number) ? 1 : 0;
          late += !seen.get(number) && number < seen.length() ? 1 : 0;
          seen.set(number);
        }
      }
      assertTrue(
          seen.cardinality() > 0 && wire.counts().datagrams() >= seen.cardinality() + repeated);
    }
  }

  static final class OnStockLibrary {
    private OnStockLibrary() {}

    public static void main(String[] args) throws Exception {
      RdmaDatagramTest test = new RdmaDatagramTest();
      test.serve(1);
      test.assertHasNoDatagrams(test.connect(CLIENT));
      test.stop();
    }
  }

  private void serve(int datagramLinks) throws IOException {
    InetAddress address = RdmaProbe.addresses(List.of()).keySet().iterator().next();
    serve(address, address, datagramLinks);
  }

  private void serve(InetAddress node, InetAddress client, int datagramLinks) throws IOException {
    rig = new Rig(new RdmaListener(List.of(node), 0, region, 0, datagramLinks), List.of(client));
    rig.onAccepted(link -> accepted.add(new Probe(link)));
  }

  private Pair connect(byte[] intent) throws Exception {
    return new Pair(
        await(rig.dial(intent, Connector::connect, made -> new Probe(made.link()))),
        take(accepted));
  }

  private void assertHasNoDatagrams(Pair pair) throws Exception {
    assertNull(pair.client.link.datagrams());
    assertNull(pair.node.link.datagrams());
    rig.clientThread.await(() -> pair.client.send(new byte[5]));
    assertEquals(5, take(pair.node.messages).length);
  }

  private static RdmaDatagramPath pathOf(Probe end) {
    return (RdmaDatagramPath) end.link.datagrams();
  }

  private static boolean carries(DatagramProbe from, DatagramProbe to) throws Exception {
    return from.send(new byte[1]) && to.arrivals.poll(100, MILLISECONDS) != null;
  }

  /** Posts behind the port's back. Unless all its bytes are {@code registered}, the send fails. */
  private static void sendRaw(
      LoopThread thread, RdmaDatagramPath path, DatagramAddress to, int bytes, boolean registered) {
    thread.await(
        () -> {
          try {
            PinnedSlice slice =
                new SlicePool(path.port.device, registered ? 4096 : 8, 1, Device.LOCAL)
                    .takeOrFail();
            slice.bytes().putInt(0, to.path());
            slice.length = bytes;

            WorkRequests requests = new WorkRequests(1);
            requests.addDatagram(0, 0, slice, path.handle(), to);
            requests.postSends(path.port.queuePair);
          } catch (IOException e) {
            throw new UncheckedIOException(e);
          }
        });
  }
}
