package io.batonkv.transport.connect;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.batonkv.transport.link.AsyncSteps;
import io.batonkv.transport.link.Endpoints;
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
import java.time.Duration;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A TCP port, whose connections one loop accepts at the {@link AcceptRate}. */
public final class ListeningPort implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(ListeningPort.class);
  private static final int BACKLOG = 4096;

  /**
   * In a storm a pass serves many handshakes. If it took only one connection, the rest would wait
   * in the kernel until their clients had given up.
   */
  private static final int ACCEPTS_PER_PASS = 32;

  private static final long RETRY_NS = MILLISECONDS.toNanos(500);
  private static final long NO_ROOM_NS = MILLISECONDS.toNanos(2);

  public final LoopThread thread;
  private final ServerSocketChannel socket;
  private final Timer retry = new Timer(() -> watch(SelectionKey.OP_ACCEPT));
  private final AcceptRate rate = new AcceptRate();
  private AsyncSteps.@Nullable Step<SocketChannel> taker;
  private BooleanSupplier hasRoom = () -> false;

  /** Takes the port, and starts its thread. Connections wait in the kernel until {@link #start}. */
  public ListeningPort(InetSocketAddress wanted, String threadName) throws IOException {
    socket = ServerSocketChannel.open();
    try {
      socket.setOption(StandardSocketOptions.SO_REUSEADDR, true);
      socket.bind(wanted, BACKLOG).configureBlocking(false);
    } catch (IOException | UnsupportedAddressTypeException e) {
      socket.close();
      String why = e instanceof IOException ? e.getMessage() : Endpoints.NO_IPV6;
      throw new IOException("cannot listen on " + Endpoints.describe(wanted) + ": " + why, e);
    }
    thread = new LoopThread(threadName, Duration.ZERO);
  }

  public int number() {
    return socket.socket().getLocalPort();
  }

  /**
   * The taker gets each connection on the thread. If it throws, the connection is closed. While it
   * has no room, connections wait in the kernel.
   */
  public void start(AsyncSteps.Step<SocketChannel> taker, BooleanSupplier hasRoom) {
    thread.await(
        () -> {
          this.taker = taker;
          this.hasRoom = hasRoom;
          watch(SelectionKey.OP_ACCEPT);
        });
  }

  /** Accepts no more, but keeps the port. */
  public void stop() {
    thread.await(
        () -> {
          thread.loop().cancel(retry);
          if (!thread.ended().isDone()) {
            watch(0);
          }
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
        if (!hasRoom.getAsBoolean()) {
          pauseUntil(thread.loop().nowNs() + NO_ROOM_NS);
          return;
        }
        SocketChannel accepted = socket.accept();
        if (accepted == null) {
          return;
        }
        handOn(accepted);
        long nowNs = thread.loop().nowNs();
        long nextNs = rate.next(nowNs);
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

  private void handOn(SocketChannel accepted) {
    try {
      requireNonNull(taker).run(accepted);
    } catch (IOException e) {
      LOG.debug("a connection ended as it was accepted", e);
      Endpoints.close(accepted);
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
}
