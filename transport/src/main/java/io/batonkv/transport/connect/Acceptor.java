package io.batonkv.transport.connect;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.batonkv.transport.link.Endpoints;
import io.batonkv.transport.link.LogThrottle;
import io.batonkv.transport.link.LoopThread;
import io.batonkv.transport.link.Timer;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.channels.SelectionKey;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.channels.UnsupportedAddressTypeException;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A node's port. It runs the handshakes on a thread of its own, and hands the links to their
 * owners.
 */
public final class Acceptor implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Acceptor.class);
  private static final int BACKLOG = 4096;

  /**
   * In a storm a pass serves many handshakes. If it took only one connection, the rest would wait
   * in the kernel until their clients had given up.
   */
  private static final int ACCEPTS_PER_PASS = 32;

  private static final long RETRY_NS = MILLISECONDS.toNanos(500);

  private final ServerSocketChannel socket;
  private final InetSocketAddress address;
  private final LoopThread thread;
  private final Strangers<NodeHandshake> handshakes =
      new Strangers<>(
          Strangers.limitOfPort(), quietest -> quietest.abort("too many handshakes are under way"));
  private final Timer retry = new Timer(() -> watch(SelectionKey.OP_ACCEPT));
  private final AcceptRate acceptRate = new AcceptRate();
  private final LogThrottle refusals = new LogThrottle(LOG, 20);
  private @Nullable Service service;

  /** Takes the port. Connections wait in the kernel until {@link #serve}. */
  public Acceptor(InetSocketAddress wanted) throws IOException {
    socket = listenOn(wanted);
    address = new InetSocketAddress(wanted.getAddress(), socket.socket().getLocalPort());
    thread = new LoopThread("baton-acceptor");
  }

  /** A listening socket that does not block. */
  public static ServerSocketChannel listenOn(InetSocketAddress wanted) throws IOException {
    ServerSocketChannel socket = ServerSocketChannel.open();
    try {
      socket.setOption(StandardSocketOptions.SO_REUSEADDR, true);
      socket.bind(wanted, BACKLOG).configureBlocking(false);
      return socket;
    } catch (IOException | UnsupportedAddressTypeException e) {
      socket.close();
      String why = e instanceof IOException ? e.getMessage() : Endpoints.NO_IPV6;
      throw new IOException("cannot listen on " + Endpoints.describe(wanted) + ": " + why, e);
    }
  }

  public InetSocketAddress address() {
    return address;
  }

  /** Completes when the thread has stopped: exceptionally if it failed, and the port with it. */
  public CompletableFuture<@Nullable Void> ended() {
    return thread.ended();
  }

  public void serve(Service service) {
    thread.await(
        () -> {
          this.service = service;
          watch(SelectionKey.OP_ACCEPT);
        });
  }

  /** Hands out no more links, but keeps the port. */
  public void stopServing() {
    thread.await(
        () -> {
          thread.loop().cancel(retry);
          if (!thread.ended().isDone()) {
            watch(0);
          }
          handshakes.all().forEach(handshake -> handshake.abort("the node is stopping"));
        });
  }

  @Override
  public void close() {
    thread.close();
    Endpoints.close(socket);
  }

  private void accept() {
    try {
      for (int i = 0; i < ACCEPTS_PER_PASS; i++) {
        SocketChannel accepted = socket.accept();
        if (accepted == null) {
          return;
        }
        startHandshake(accepted, requireNonNull(service));
        long nowNs = thread.loop().nowNs();
        long nextNs = acceptRate.next(nowNs);
        if (nextNs > nowNs) {
          pauseUntil(nextNs);
          return;
        }
      }
    } catch (IOException e) {
      // Most likely out of descriptors. The port stays ready, so to try again at once would spin.
      LOG.warn("cannot accept a connection: {}; is ulimit -n too low?", e.getMessage());
      pauseUntil(thread.loop().nowNs() + RETRY_NS);
    }
  }

  private void pauseUntil(long deadlineNs) {
    watch(0);
    thread.loop().schedule(retry, deadlineNs);
  }

  private void watch(int operations) {
    try {
      thread.register(socket, operations, this::accept);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private void startHandshake(SocketChannel accepted, Service service) {
    try {
      new NodeHandshake(thread, accepted, service, handshakes, refusals).run();
    } catch (IOException e) {
      LOG.debug("a connection ended before its handshake", e);
      Endpoints.close(accepted);
    }
  }
}
