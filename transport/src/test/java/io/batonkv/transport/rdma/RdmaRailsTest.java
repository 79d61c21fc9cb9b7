package io.batonkv.transport.rdma;

import static io.batonkv.transport.link.RegionMemory.BLOCK_BYTES;
import static io.batonkv.transport.link.Rig.await;
import static io.batonkv.transport.link.Rig.eventually;
import static io.batonkv.transport.link.Rig.take;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.ibm.disni.verbs.RdmaCmEvent.EventType;
import com.ibm.disni.verbs.RdmaCmId;
import io.batonkv.transport.connect.Credentials;
import io.batonkv.transport.connect.DialSettings;
import io.batonkv.transport.link.DatagramProbe;
import io.batonkv.transport.link.FabricListener;
import io.batonkv.transport.link.Link;
import io.batonkv.transport.link.LoopThread;
import io.batonkv.transport.link.OneSided;
import io.batonkv.transport.link.Probe;
import io.batonkv.transport.link.RegionMemory;
import io.batonkv.transport.link.Rig;
import io.batonkv.transport.shm.ShmListener;
import java.io.IOException;
import java.lang.ref.WeakReference;
import java.lang.reflect.Field;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Needs two RDMA addresses in subnets of their own, as the guest has. */
@Tag("rdma")
class RdmaRailsTest {
  private static final byte[] CLIENT = {};
  private static final byte[] PEER = {1};
  private static final int ANY = -1;

  private record Pair(Probe client, Probe node, int rails) {
    int rail() {
      assertEquals(node.link.rail(), client.link.rail());
      return client.link.rail();
    }
  }

  private final RegionMemory region = new RegionMemory(4 * BLOCK_BYTES);
  private final BlockingQueue<Probe> accepted = new LinkedBlockingQueue<>();
  private RdmaListener listener;
  private Rig rig;

  @BeforeEach
  void listen() throws IOException {
    assumeTrue(System.getenv("BATON_GUEST") != null, "it deletes the guest's devices");
    listener = new RdmaListener(List.of(), 0, region, 0, 100);
  }

  @AfterEach
  void stop() {
    if (rig != null) {
      rig.close();
    }
  }

  @Test
  void linksSpreadOverTheRailsUnlessOneIsAskedFor() throws Exception {
    serve(listener, List.of());
    int onSecond = 0;
    for (int i = 0; i < 4; i++) {
      onSecond += connect(CLIENT, ANY).rail();
      Pair asked = connect(CLIENT, i % 2);
      assertEquals(i % 2, asked.rail());
      assertEquals(0b11, asked.rails);
    }
    assertEquals(2, onSecond);
    assertRefused("the node does not offer rail 2", 2);
  }

  @Test
  void theOtherRailIsTriedWhenOneRejectsOrCannotBeResolved() throws Exception {
    Faulty faulty = new Faulty();
    serve(faulty, List.of());
    assertEquals(1, connect(CLIENT, ANY).rail());
    assertEquals(1, connect(CLIENT, ANY).rail());
    assertEquals(1, faulty.rejections.get());
    assertRefused("was rejected by", 0);

    faulty.firstAddress = new InetSocketAddress("240.0.0.1", 9);
    assertRefused("cannot resolve the RDMA address 240.0.0.1:9", 0);
    assertEquals(1, connect(CLIENT, ANY).rail());
  }

  @Test
  void aClientKeepsToTheAddressesThatItNames() throws Exception {
    serve(listener, List.of(listener.addresses().get(1).getAddress()));
    assertEquals(1, connect(CLIENT, ANY).rail());
    assertEquals(1, connect(CLIENT, ANY).rail());
    assertRefused("no RDMA address that was named reaches rail 0", 0);

    DialSettings wrong =
        new DialSettings(
            "auto", Credentials.NONE, Rig.PATIENCE, 1, List.of(InetAddress.getLoopbackAddress()));
    String message = assertThrows(IllegalArgumentException.class, wrong::checked).getMessage();
    assertTrue(message.endsWith("the usable addresses are 192.0.2.1, 198.51.100.1"), message);
  }

  @Test
  void aClientsLinkIsLeanAndAPeersIsNot() throws Exception {
    serve(listener, List.of());
    Pair lean = connect(CLIENT, 0);
    assertEquals(1536, lean.client.link.messageBytes());
    assertCarriesItsLargestMessages(lean);
    // The node's next link may have the same slot, but must not have the same memory.
    rig.clientThread.await(lean.client.link::close);
    await(lean.node.closed);
    Pair full = connect(PEER, 0);
    assertEquals(2048, full.client.link.messageBytes());
    assertCarriesItsLargestMessages(full);
  }

  @Test
  void aDeletedRailIsLetGoAndUsedAgainWhenItReturns() throws Exception {
    serve(listener, List.of());
    Pair kept = connect(CLIENT, 0);
    long pinnedKib = KernelCounters.pinnedKib();
    long queuePairs = KernelCounters.queuePairs();
    Pair lost = connect(CLIENT, 1);
    assertCarriesADatagram(lost);
    long descriptors = KernelCounters.descriptors();

    KernelCounters.deleteDevice(1);
    try {
      assertNotNull(await(lost.client.closed));
      assertNotNull(await(lost.node.closed));
      assertEquals(0b01, listener.railsUp());
      assertEquals(queuePairs, KernelCounters.queuePairs());
      rig.nodeThread.await(() -> assertNull(lost.node.link.datagrams().claim(1)));
      // The device had pinned the first block, and its table of keys, which may span two pages.
      long freedKib = pinnedKib - KernelCounters.pinnedKib() - BLOCK_BYTES / 1024;
      assertTrue(freedKib == 4 || freedKib == 8, freedKib + " KiB");
      region.growTo(3 * BLOCK_BYTES);
      assertRefused("the node does not offer rail 1", 1);
      assertEquals(0b01, connect(CLIENT, ANY).rails);
      assertCarriesItsLargestMessages(kept);
      assertCarriesADatagram(kept);
    } finally {
      KernelCounters.addDevice(1);
    }

    eventually("the rail's return", () -> listener.railsUp() == 0b11);
    Pair back = connect(CLIENT, 1);
    assertEquals(1, back.rail());
    assertCarriesItsLargestMessages(back);
    assertCarriesADatagram(back);
    region.pieceAt(0).putLong(2 * BLOCK_BYTES, 42);
    CompletableFuture<Long> read = new CompletableFuture<>();
    rig.clientThread.await(
        () -> {
          OneSided memory = back.client.link.oneSided();
          memory.readRegion(
              memory.take(8),
              8,
              2 * BLOCK_BYTES,
              (slice, token) -> read.complete(slice.bytes().getLong(0)),
              0);
        });
    assertEquals(42, await(read));
    eventually(
        "no more descriptors than before", () -> KernelCounters.descriptors() <= descriptors);
  }

  @Test
  void bothEndsTakeTheNodesTrafficClassAndTooSmallAnMtuIsRefused() throws Exception {
    listener.close();
    listener = new RdmaListener(List.of(), 0, region, 106, 0);
    assertEquals(4096, RdmaOffer.targets(ByteBuffer.wrap(listener.offer())).get(0).offered().mtu());
    Faulty faulty = new Faulty();
    serve(faulty, List.of());
    Pair pair = connect(CLIENT, 1);
    RdmaPath path = new RdmaPath(4096, 106, Duration.ofNanos(4096L << 19));
    assertEquals(Optional.of(path), RdmaProbe.pathOf(pair.client.link));
    assertEquals(Optional.of(path), RdmaProbe.pathOf(pair.node.link));

    faulty.mtu = 1024;
    assertRefused("the RDMA MTU is 4096 bytes here and 1024 at 198.51.100.1", 1);
  }

  @Test
  void afterABondsFailoverLinksGoOnAndTheNodeListensAnew() throws Exception {
    serve(listener, List.of());
    Pair kept = connect(CLIENT, 0);
    List<InetSocketAddress> before = listener.addresses();

    // The kernel tells every id on the bond. A listener on any free port gets another one.
    CmEventThread control = fieldOf(listener, "control");
    Map<RdmaCmId, CmEventThread.Handler> handlers = fieldOf(control, "handlers");
    control.call(
        () -> {
          for (RdmaCmId id : List.copyOf(handlers.keySet())) {
            handlers.get(id).onEvent(EventType.RDMA_CM_EVENT_ADDR_CHANGE, id);
          }
          return true;
        });
    eventually("a new listener", () -> !listener.addresses().equals(before));
    assertEquals(0b11, control.call(listener::railsUp));

    assertCarriesItsLargestMessages(kept);
    assertEquals(0, connect(CLIENT, 0).rail());
  }

  @Test
  void anIwarpDeviceIsNoRail(@TempDir Path directory) throws Exception {
    List<InetAddress> second = List.of(listener.addresses().get(1).getAddress());
    listener.close();
    String type = "/sys/class/infiniband/rxe1/node_type";
    run("mount", "--bind", Files.writeString(directory.resolve("type"), "4: RNIC\n") + "", type);
    try (RdmaListener rest = new RdmaListener(List.of(), 0, region)) {
      assertEquals(1, rest.rails());
      assertEquals(
          "198.51.100.1 is on rxe1, and Baton cannot use iWARP; the usable addresses are 192.0.2.1",
          assertThrows(IOException.class, () -> new RdmaListener(second, 0, region)).getMessage());
    } finally {
      run("umount", type);
    }
  }

  @Test
  void aRegionIsKeptOffHugetlbfs(@TempDir Path directory) throws Exception {
    run("mount", "-t", "hugetlbfs", "none", directory.toString());
    try {
      String message =
          assertThrows(IOException.class, () -> new ShmListener(directory, BLOCK_BYTES, null))
              .getMessage();
      assertTrue(message.contains("is a hugetlbfs, which refuses writes"), message);
    } finally {
      run("umount", directory.toString());
    }
  }

  @Test
  void closedLinksLeaveNoQueuePairOrId() throws Exception {
    serve(listener, List.of());
    long pid = ProcessHandle.current().pid();
    long connections = KernelCounters.connectionsOf(pid);
    List<WeakReference<Object>> ids = new ArrayList<>();
    for (int i = 0; i < 6; i++) {
      ids.addAll(connectAndClose());
    }
    eventually("the queue pairs' end", () -> KernelCounters.connectionsOf(pid) == connections);
    eventually(
        "the ids' collection",
        () -> {
          System.gc();
          return ids.stream().allMatch(id -> id.refersTo(null));
        });
  }

  @SuppressWarnings({"unchecked", "TypeParameterUnusedInFormals"})
  private static <T> T fieldOf(Object owner, String name) throws ReflectiveOperationException {
    Field field = owner.getClass().getDeclaredField(name);
    field.setAccessible(true);
    return (T) field.get(owner);
  }

  private static void run(String... command) throws Exception {
    assertEquals(0, new ProcessBuilder(command).inheritIO().start().waitFor());
  }

  private List<WeakReference<Object>> connectAndClose() throws Exception {
    Pair pair = connect(CLIENT, ANY);
    rig.clientThread.await(pair.client.link::close);
    await(pair.node.closed);
    return Stream.of(pair.client, pair.node)
        .map(end -> new WeakReference<Object>(((RdmaLink) end.link).id()))
        .toList();
  }

  private void serve(FabricListener node, List<InetAddress> clientAddresses) throws IOException {
    rig = new Rig(node, clientAddresses);
    rig.onAccepted(link -> accepted.add(new Probe(link)));
  }

  private Pair connect(byte[] intent, int rail) throws Exception {
    Pair half =
        await(
            rig.dial(
                intent,
                node -> rail == ANY ? node.connect() : node.connect(rail),
                made -> new Pair(new Probe(made.link()), null, made.rails())));
    return new Pair(half.client, take(accepted), half.rails);
  }

  private void assertRefused(String words, int rail) {
    String message =
        assertThrows(ExecutionException.class, () -> connect(CLIENT, rail)).getMessage();
    assertTrue(message.contains(words), message);
  }

  private void assertCarriesADatagram(Pair pair) throws Exception {
    DatagramProbe node = new DatagramProbe(rig.nodeThread, pair.node.link);
    assertTrue(new DatagramProbe(rig.clientThread, pair.client.link).send(new byte[9]));
    assertEquals(9, take(node.arrivals).length);
  }

  /** Through every receive of both ends. */
  private void assertCarriesItsLargestMessages(Pair pair) throws Exception {
    for (int i = 0; i <= RdmaLink.RECEIVES; i++) {
      byte[] request = Rig.randomBytes(pair.client.link.messageBytes(), i);
      rig.clientThread.await(() -> pair.client.send(request));
      assertArrayEquals(request, take(pair.node.messages));
      byte[] reply = Rig.randomBytes(RdmaLink.MESSAGE_BYTES, i);
      rig.nodeThread.await(() -> pair.node.send(reply));
      assertArrayEquals(reply, take(pair.client.messages));
    }
  }

  /** A node whose first rail answers the handshake and then rejects the queue pair. */
  private final class Faulty implements FabricListener {
    volatile InetSocketAddress firstAddress = listener.addresses().get(0);
    volatile int mtu = NicOptions.UNKNOWN_MTU;
    final AtomicInteger rejections = new AtomicInteger();

    @Override
    public String name() {
      return listener.name();
    }

    @Override
    public int railsUp() {
      return listener.railsUp();
    }

    @Override
    public byte[] offer() {
      return RdmaOffer.encode(
          listener.railsUp(),
          List.of(
              new RailAddress(firstAddress, 0, 0),
              new RailAddress(listener.addresses().get(1), 106, mtu)));
    }

    @Override
    public void accept(
        ByteBuffer request, Applicant applicant, LoopThread owner, Consumer<Link> onLink)
        throws IOException {
      if (WireAddress.decode(request.duplicate().order(request.order())).equals(firstAddress)) {
        rejections.incrementAndGet();
        applicant.answer(
            new LinkParameters(
                    0, RdmaLink.MESSAGE_BYTES, RdmaLink.MESSAGE_BYTES, RegionKeys.NONE, null)
                .answer(null, RegionKeysTest.handshake(4096)));
      } else {
        listener.accept(request, applicant, owner, onLink);
      }
    }

    @Override
    public void close() {
      listener.close();
    }
  }
}
