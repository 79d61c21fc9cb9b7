package io.batonkv.transport.link;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.transport.connect.Acceptor;
import io.batonkv.transport.connect.Authenticator;
import io.batonkv.transport.connect.Connection;
import io.batonkv.transport.connect.Connector;
import io.batonkv.transport.connect.Credentials;
import io.batonkv.transport.connect.DialSettings;
import io.batonkv.transport.connect.Dialer;
import io.batonkv.transport.connect.Secret;
import io.batonkv.transport.connect.SecretVerifier;
import io.batonkv.transport.connect.Service;
import io.batonkv.transport.tls.Engines;
import io.batonkv.transport.tls.TlsMode;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import java.util.function.Function;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;

/**
 * A node's side and a client's side of one fabric, each on its own thread, joined by a real
 * handshake.
 */
public final class Rig implements AutoCloseable {
  /** Long, because it bounds only a failure, and the guest is slow. */
  public static final Duration PATIENCE = Duration.ofSeconds(60);

  public final LoopThread nodeThread = new LoopThread("test-node");
  public final LoopThread clientThread = new LoopThread("test-client");
  private final FabricListener listener;
  private final Acceptor acceptor;
  private final Dialer dialer;
  private volatile Consumer<Link> onAccepted = Link::close;

  public Rig(FabricListener listener) throws IOException {
    this(listener, List.of());
  }

  /** The client dials from these RDMA addresses only. */
  public Rig(FabricListener listener, List<InetAddress> rdmaAddresses) throws IOException {
    this(listener, rdmaAddresses, null);
  }

  /** The node insists on TLS, unless that is null. */
  public Rig(FabricListener listener, List<InetAddress> rdmaAddresses, SSLContext tls)
      throws IOException {
    this.listener = listener;
    Secret secret = Secret.of("the rig's own secret".getBytes(UTF_8));
    acceptor = new Acceptor(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
    Service.Owner owner = new Service.Owner(nodeThread, link -> onAccepted.accept(link));
    Service clear =
        new Service(secret, List.of(listener), Map.of(), ByteBuffer.allocate(0), () -> owner);
    acceptor.serve(tls == null ? clear : new Service(new InTls(tls, secret), clear.reception()));
    dialer =
        new Dialer(
            clientThread,
            new DialSettings(listener.name(), Credentials.of(secret), PATIENCE, 64, rdmaAddresses));
  }

  private record InTls(SSLContext context, Secret secret) implements Authenticator {
    @Override
    public TlsMode tls() {
      return TlsMode.ALWAYS;
    }

    @Override
    public SSLEngine newEngine() {
      return Engines.accepting(context);
    }

    @Override
    public List<SecretVerifier> verifiersOf(String user) {
      return List.of(secret.verifier());
    }
  }

  /** What the node does with each link from now on. */
  public void onAccepted(Consumer<Link> action) {
    onAccepted = action;
  }

  /** Connects, and lets {@code start} take the link on the client's thread. */
  public <T> CompletableFuture<T> dial(Function<Link, T> start) {
    return CompletableFuture.completedFuture(dialer.to(List.of(acceptor.address())))
        .thenComposeAsync(
            node -> node.connect().thenApply(made -> start.apply(made.link())), clientThread);
  }

  /** Connects in the caller's own way, with an intent as a node's peers have, or an empty one. */
  public <T> CompletableFuture<T> dial(
      byte[] intent,
      Function<Connector, CompletableFuture<Connection>> connect,
      Function<Connection, T> start) {
    return AsyncSteps.on(
        clientThread,
        () -> connect.apply(dialer.to(List.of(acceptor.address()), intent)).thenApply(start));
  }

  public static <T> T await(Future<T> future) throws Exception {
    return future.get(PATIENCE.toSeconds(), SECONDS);
  }

  public static <T> T take(BlockingQueue<T> queue) throws InterruptedException {
    T next = queue.poll(PATIENCE.toSeconds(), SECONDS);
    assertNotNull(next, "nothing arrived");
    return next;
  }

  public static void eventually(String what, Callable<Boolean> condition) throws Exception {
    long deadlineNs = System.nanoTime() + PATIENCE.toNanos();
    while (!condition.call()) {
      assertTrue(System.nanoTime() < deadlineNs, "never happened: " + what);
      Thread.sleep(10);
    }
  }

  /** A region that has grown to its limit. */
  public static RegionMemory fullRegion(long bytes) {
    RegionMemory region = new RegionMemory(bytes);
    try {
      region.growTo(bytes);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return region;
  }

  public static byte[] randomBytes(int length, long seed) {
    byte[] bytes = new byte[length];
    new SplittableRandom(seed).nextBytes(bytes);
    return bytes;
  }

  public static byte[] copy(ByteBuffer buffer, int offset, int length) {
    byte[] bytes = new byte[length];
    buffer.get(offset, bytes);
    return bytes;
  }

  @Override
  public void close() {
    acceptor.close();
    dialer.close();
    listener.close();
    clientThread.close();
    nodeThread.close();
  }
}
