package io.batonkv.transport.rdma;

import static io.batonkv.transport.link.Rig.await;
import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.batonkv.transport.connect.DialException;
import io.batonkv.transport.link.Endpoints;
import io.batonkv.transport.link.FabricDialer;
import io.batonkv.transport.link.FabricListener;
import io.batonkv.transport.link.Link;
import io.batonkv.transport.link.LoopThread;
import io.batonkv.transport.link.Probe;
import io.batonkv.transport.link.RegionMemory;
import io.batonkv.transport.link.Rig;
import io.batonkv.transport.link.Slice;
import io.batonkv.transport.link.SocketStream;
import io.batonkv.transport.link.Transfers;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.stream.Collectors;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Dials a listener with the handshake left out or altered. */
@Tag("rdma")
class RdmaAdmissionTest {
  private final RegionMemory region = Rig.fullRegion(4096);
  private final LoopThread thread = new LoopThread("test");
  private final RdmaDialer dialer = new RdmaDialer(thread, 1, List.of());
  private final BlockingQueue<Probe> accepted = new LinkedBlockingQueue<>();
  private RdmaListener listener;
  private volatile byte[] answer;

  @BeforeEach
  void listen() throws IOException {
    listener = new RdmaListener(List.of(), 0, region);
  }

  @AfterEach
  void stop() {
    dialer.close();
    listener.close();
    thread.close();
  }

  @Test
  void aPeerThatMadeNoHandshakeGetsNoQueuePair() {
    assertFailsWith("was rejected by", dial(listener.addresses().get(0), false));
    assertTrue(accepted.isEmpty());
  }

  /** The client's address is none of this listener's, as that of another host would be. */
  @Test
  void aListenerForItsOwnHostSendsOtherClientsToAnotherFabric() throws Exception {
    assumeTrue(System.getenv("BATON_GUEST") != null, "it needs the guest's two addresses");
    RdmaListener own = new RdmaListener(List.of(FaultyWire.NODE), 0, region);
    own.refuseOtherHosts(
        () -> new DialException(DialException.Reason.FABRIC, "only for this host"));
    try (Rig rig = new Rig(own, List.of(FaultyWire.CLIENT))) {
      Throwable cause =
          assertThrows(ExecutionException.class, () -> await(rig.dial(link -> link))).getCause();
      assertTrue(cause.getMessage().contains("only for this host"), cause::toString);
      assertEquals(DialException.Reason.FABRIC, ((DialException) cause).reason());
    }
  }

  @Test
  void aPortWithNoListenerRejectsTheConnection() {
    InetSocketAddress closed = new InetSocketAddress(listener.addresses().get(0).getAddress(), 9);
    assertFailsWith("was rejected by", dial(closed, false));
  }

  @Test
  void anAddressThatNoDeviceReachesIsNamed() {
    assertFailsWith("cannot resolve the RDMA address 240.0.0.1:9", dial(unreachable(), false));
  }

  @Test
  void aClientCannotWriteToTheRegion() throws Exception {
    Probe client = await(dial(listener.addresses().get(0), true));
    RegionKeys keys =
        LinkParameters.answered(ByteBuffer.wrap(answer).order(LITTLE_ENDIAN)).region();
    thread.await(
        () -> {
          Transfers memory = client.link.transfers();
          Slice slice = memory.take(8);
          slice.bytes().putLong(0, -1);
          memory.write(slice, 8, keys.addressOf(0), keys.keyOf(0), (done, token) -> {}, 0);
        });

    assertNotNull(await(client.closed));
    assertEquals(0, region.pieceAt(0).getLong(0));
  }

  @Test
  void listeningOnLoopbackListsTheUsableAddresses() {
    IOException refused =
        assertThrows(
            IOException.class,
            () -> new RdmaListener(List.of(InetAddress.getLoopbackAddress()), 0, region));
    String usable =
        listener.addresses().stream()
            .map(InetSocketAddress::getHostString)
            .collect(Collectors.joining(", "));
    assertEquals(
        "127.0.0.1 belongs to no RDMA device; the usable addresses are " + usable,
        refused.getMessage());
  }

  @Test
  void aTakenPortIsNamed() {
    InetSocketAddress taken = listener.addresses().get(0);
    IOException refused =
        assertThrows(
            IOException.class,
            () -> new RdmaListener(List.of(taken.getAddress()), taken.getPort(), region));
    assertTrue(refused.getMessage().contains(Endpoints.describe(taken)), refused.getMessage());
  }

  /** In the reserved range, which no network routes. */
  private static InetSocketAddress unreachable() {
    return new InetSocketAddress("240.0.0.1", 9);
  }

  private static void assertFailsWith(String words, CompletableFuture<Probe> dial) {
    String message =
        assertThrows(ExecutionException.class, () -> await(dial)).getCause().getMessage();
    assertTrue(message.contains(words), message);
  }

  private CompletableFuture<Probe> dial(InetSocketAddress address, boolean declare) {
    CompletableFuture<Link> link = new CompletableFuture<>();
    CompletableFuture<Probe> probe = link.thenApply(Probe::new);
    thread.execute(
        () -> dialer.dial(new RailAddress(address, 0, 0).encode(), new Shortcut(declare), link));
    return probe;
  }

  /** Passes the request straight to the listener, or to no one. */
  private final class Shortcut implements FabricDialer.Negotiation, FabricListener.Applicant {
    private final boolean declare;

    Shortcut(boolean declare) {
      this.declare = declare;
    }

    @Override
    public CompletableFuture<ByteBuffer> request(byte[] request) {
      answer =
          new LinkParameters(
                  0, RdmaLink.MESSAGE_BYTES, RdmaLink.MESSAGE_BYTES, RegionKeys.NONE, null)
              .answer(null, RegionKeysTest.handshake(4096));
      try {
        if (declare) {
          listener.accept(
              ByteBuffer.wrap(request).order(LITTLE_ENDIAN),
              this,
              thread,
              link -> accepted.add(new Probe(link)));
        }
      } catch (IOException e) {
        return CompletableFuture.failedFuture(e);
      }
      return CompletableFuture.completedFuture(ByteBuffer.wrap(answer).order(LITTLE_ENDIAN));
    }

    @Override
    public void answer(byte[] given) {
      answer = given;
    }

    @Override
    public byte[] linkKey() {
      throw new AssertionError("the node takes no datagrams");
    }

    @Override
    public SocketStream takeSocket() {
      throw new AssertionError("rdma does not keep the handshake's socket");
    }
  }
}
