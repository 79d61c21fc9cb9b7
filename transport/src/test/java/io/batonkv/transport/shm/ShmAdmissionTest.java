package io.batonkv.transport.shm;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.transport.connect.Acceptor;
import io.batonkv.transport.connect.Authenticator;
import io.batonkv.transport.connect.Connector;
import io.batonkv.transport.connect.Credentials;
import io.batonkv.transport.connect.DialSettings;
import io.batonkv.transport.connect.Dialer;
import io.batonkv.transport.connect.Route;
import io.batonkv.transport.connect.Secret;
import io.batonkv.transport.connect.Service;
import io.batonkv.transport.connect.TcpListener;
import io.batonkv.transport.link.FabricListener;
import io.batonkv.transport.link.Link;
import io.batonkv.transport.link.LoopThread;
import io.batonkv.transport.link.Probe;
import io.batonkv.transport.link.Rig;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Who gets to map what: a node's care about clients, and a client's about nodes. */
class ShmAdmissionTest {
  private static final Secret SECRET = Secret.of("sixteen bytes ok".getBytes(UTF_8));
  private static final int REGION_BYTES = 4096;

  private final LoopThread thread = new LoopThread("test");
  private final AtomicInteger welcomes = new AtomicInteger();
  @TempDir Path place;
  private Acceptor acceptor;
  private ShmListener listener;
  private Path region;
  private volatile FabricListener offered;

  @BeforeEach
  void start() throws IOException {
    listener = new ShmListener(place, REGION_BYTES, null);
    offered = listener;
    region = ShmOffer.decode(ByteBuffer.wrap(listener.offer())).region();
    acceptor = new Acceptor(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
    Service.Owner owner = new Service.Owner(thread, Probe::new);
    TcpListener tcp = new TcpListener();
    acceptor.serve(
        new Service(
            Authenticator.inTheClear(SECRET),
            (login, intent) -> {
              welcomes.incrementAndGet();
              return new Service.Welcome(
                  ByteBuffer.allocate(0), List.of(offered, tcp), Map.of(), owner);
            }));
  }

  @AfterEach
  void stop() {
    acceptor.close();
    listener.close();
    thread.close();
  }

  @Test
  void aPeerWithoutTheSecretIsToldNoNameAndGetsNoFile() {
    for (Secret wrong : List.of(Secret.NONE, Secret.of("sixteen bytes no".getBytes(UTF_8)))) {
      assertTrue(refusal("shm", wrong).contains("secret"));
    }
    assertEquals(0, welcomes.get());
    assertEquals(
        Set.of("lock", region.getFileName().toString()),
        Set.of(region.getParent().toFile().list()));
  }

  @Test
  void autoTakesShmFirst() throws Exception {
    Route route = dial("auto", SECRET);
    assertEquals("shm: it is the first choice", route.fabric() + ": " + route.reason());
    assertFalse(route.emulated());
  }

  @Test
  void aClientThatCannotSeeTheFilesGoesOnInTheSameHandshake() throws Exception {
    Path elsewhere = region.resolveSibling(ShmFileNames.newFile());
    offered = new Impostor(ByteBuffer.wrap(offer(elsewhere, REGION_BYTES)), "");
    Route route = dial("auto", SECRET);

    assertEquals("tcp", route.fabric());
    assertEquals(1, welcomes.get());
    String why = "shm is unavailable: the node is on another host, or this process does not share";
    assertTrue(route.reason().startsWith(why + " its " + place + ";"), route.reason());
    assertTrue(refusal("shm", SECRET).contains(why));
  }

  @Test
  void aClientThatNeedsTheRemovedFilesIsToldSoAndGoesOn() throws Exception {
    Files.delete(region);
    assertTrue(ShmOffer.decode(ByteBuffer.wrap(listener.offer())).removed());
    byte[] toAnotherUser = new ShmOffer(region, REGION_BYTES, Descriptor.NONE, true).encode();
    assertRefused(toAnotherUser, "", "files in " + place + " were removed while it ran");
    assertEquals("tcp", dial("auto", SECRET).fabric());
  }

  @Test
  void aClientMapsNoRegionButAPlainFileOfTheRightNameAndSize() throws Exception {
    Path other = Files.write(place.resolve("other"), new byte[REGION_BYTES]);
    Path link = Files.createSymbolicLink(region.resolveSibling(ShmFileNames.newFile()), other);

    assertRefused(offer(other, REGION_BYTES), "", "not a node's region");
    assertRefused(offer(place.relativize(region), 1), "", "not a node's region");
    assertRefused(offer(link, REGION_BYTES), "", "not a plain file");
    assertRefused(offer(region, 2 * REGION_BYTES), "", "not a plain file of 2105344");
    assertRefused(offer(region, -1), "", "a region of -1 bytes");
    assertRefused(new byte[3], "", "an offer of 3 bytes");
  }

  @Test
  void aClientWritesToNoFileButARingFile() throws Exception {
    Path blank =
        Files.write(region.resolveSibling(ShmFileNames.newFile()), new byte[RingFile.BYTES]);

    assertRefused(listener.offer(), "+../other", "names no ring file");
    assertRefused(listener.offer(), "+" + region.getFileName(), "not a plain file");
    assertRefused(listener.offer(), "+" + blank.getFileName(), "holds no rings");
    assertRefused(listener.offer(), "-is \033full", "the node is ?full");
    assertEquals(ByteBuffer.allocate(RingFile.BYTES), ByteBuffer.wrap(Files.readAllBytes(blank)));
  }

  private static byte[] offer(Path region, long bytes) {
    return new ShmOffer(region, bytes, Descriptor.NONE, false).encode();
  }

  private void assertRefused(byte[] offer, String answer, String words) {
    offered = new Impostor(ByteBuffer.wrap(offer), answer);
    String refusal = refusal("shm", SECRET);
    assertTrue(refusal.contains(words), refusal);
  }

  private String refusal(String fabric, Secret secret) {
    String said = assertThrows(ExecutionException.class, () -> dial(fabric, secret)).getMessage();
    assertFalse(said.contains(region.getFileName().toString()), said);
    return said;
  }

  private Route dial(String fabric, Secret secret) throws Exception {
    try (Dialer dialer =
        new Dialer(thread, new DialSettings(fabric, Credentials.of(secret), Rig.PATIENCE, 1))) {
      return Rig.await(
              CompletableFuture.completedFuture(dialer.to(List.of(acceptor.address())))
                  .thenComposeAsync(Connector::connect, thread))
          .route();
    }
  }

  private record Impostor(ByteBuffer offered, String answer) implements FabricListener {
    @Override
    public String name() {
      return ShmDialer.NAME;
    }

    @Override
    public byte[] offer() {
      return Rig.copy(offered, 0, offered.capacity());
    }

    @Override
    public void accept(
        ByteBuffer request, Applicant applicant, LoopThread owner, Consumer<Link> onLink)
        throws IOException {
      applicant.answer(answer.getBytes(UTF_8));
    }

    @Override
    public void close() {}
  }
}
