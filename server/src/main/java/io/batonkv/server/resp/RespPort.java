package io.batonkv.server.resp;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.batonkv.transport.connect.HandshakeGate;
import io.batonkv.transport.connect.ListeningPort;
import io.batonkv.transport.connect.Strangers;
import io.batonkv.transport.link.AsyncSteps;
import io.batonkv.transport.link.Endpoints;
import io.batonkv.transport.link.LogThrottle;
import io.batonkv.transport.link.LoopThread;
import io.batonkv.transport.link.SocketStream;
import io.batonkv.transport.link.Timer;
import io.batonkv.transport.tls.Engines;
import io.batonkv.transport.tls.TlsHandshake;
import io.batonkv.transport.tls.TlsStream;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.channels.SocketChannel;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Accepts connections and makes their TLS handshakes on a thread of its own, and deals them out to
 * the workers.
 */
public final class RespPort implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(RespPort.class);

  private static final long HANDSHAKE_NS = SECONDS.toNanos(30);

  /** Those on their way to a busy worker hold descriptors too, and no other limit counts them. */
  private static final int MAX_UNADOPTED = 32;

  private final ListeningPort port;
  private final @Nullable SSLContext tls;
  private final LoopThread thread;
  private final HandshakeGate gate;

  /** So many may be here before their TLS handshake, and as many at the workers before AUTH. */
  private final int maxStrangers = Strangers.limitOfPort();

  private final Strangers<CompletableFuture<?>> handshakes =
      new Strangers<>(maxStrangers, handshake -> handshake.cancel(false));

  private final LogThrottle refusals = new LogThrottle(LOG, 20);

  private final AtomicInteger connections = new AtomicInteger();
  private final AtomicInteger unadopted = new AtomicInteger();
  private volatile List<RespWorker> workers = List.of();

  private long lastId;

  /**
   * Takes the port. Connections wait in the kernel until {@link #serve}. With no {@code tls} they
   * are in the clear.
   */
  public RespPort(InetSocketAddress address, @Nullable SSLContext tls) throws IOException {
    this.tls = tls;
    port = new ListeningPort(address, "baton-resp-acceptor");
    thread = port.thread;
    gate = new HandshakeGate(thread.loop());
  }

  public int port() {
    return port.number();
  }

  /** Completes when the thread has stopped: exceptionally if it failed. */
  public CompletableFuture<@Nullable Void> ended() {
    return thread.ended();
  }

  public void serve(List<RespHost> hosts, RespNode node) {
    ConnectionMemory memory = new ConnectionMemory(node.bufferBytes());

    workers =
        hosts.stream()
            .map(
                host ->
                    new RespWorker(host, node, memory, connections, maxStrangers / hosts.size()))
            .toList();
    port.start(this::begin, () -> unadopted.get() < MAX_UNADOPTED);
  }

  /** Ends every connection. Harmless when repeated. */
  @Override
  public void close() {
    port.stop();
    thread.await(() -> handshakes.all().forEach(handshake -> handshake.cancel(false)));
    port.close();
    workers.forEach(RespWorker::close);
    workers = List.of();
  }

  private void begin(SocketChannel accepted) throws IOException {
    accepted.configureBlocking(false);
    accepted.setOption(StandardSocketOptions.TCP_NODELAY, true);
    accepted.setOption(StandardSocketOptions.SO_KEEPALIVE, true);
    if (tls == null) {
      handOver(new SocketStream(accepted));
    } else {
      encrypt(accepted, tls);
    }
  }

  private void encrypt(SocketChannel accepted, SSLContext context) throws IOException {
    CompletableFuture<TlsStream> handshake = new CompletableFuture<>();
    AsyncSteps.Step<Boolean> begin =
        admitted ->
            AsyncSteps.then(
                TlsHandshake.accept(thread, accepted, () -> Engines.accepting(context)),
                handshake,
                handshake::complete);
    // One that says nothing takes no place at the gate.
    SocketStream clear = new SocketStream(accepted);
    clear.register(
        thread,
        (readable, writable) -> {
          clear.watch(false, false);
          AsyncSteps.then(
              gate.enter(accepted.socket().getInetAddress(), handshake), handshake, begin);
        });
    clear.watch(true, false);
    Timer deadline = new Timer(() -> handshake.cancel(false));
    thread.loop().schedule(deadline, thread.loop().nowNs() + HANDSHAKE_NS);
    handshakes.add(handshake);
    AsyncSteps.whenDone(
        handshake.whenComplete(
            (stream, failure) -> {
              handshakes.remove(handshake);
              thread.loop().cancel(deadline);
            }),
        stream -> {
          stream.unregister();
          handOver(stream);
        },
        failure -> {
          Endpoints.close(accepted);
          if (failure instanceof SSLException) {
            refusals.warn(
                thread.loop().nowNs(),
                "the Redis port speaks only TLS 1.3, and a client's handshake failed: "
                    + failure.getMessage());
          }
        });
  }

  private void handOver(SocketStream stream) {
    long id = ++lastId;
    RespWorker worker = workers.get((int) (id % workers.size()));
    unadopted.incrementAndGet();
    worker.thread.execute(
        () -> {
          unadopted.decrementAndGet();
          worker.adopt(stream, id);
        });
  }
}
