package io.batonkv.server.resp;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.batonkv.transport.connect.AcceptRate;
import io.batonkv.transport.connect.Acceptor;
import io.batonkv.transport.link.Endpoints;
import io.batonkv.transport.link.LoopThread;
import io.batonkv.transport.link.Timer;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Accepts connections on a thread of its own, and deals them out to the workers. */
public final class RespPort implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(RespPort.class);
  private static final long RETRY_NS = MILLISECONDS.toNanos(500);
  private static final byte[] TOO_MANY =
      "-ERR max number of clients reached\r\n".getBytes(ISO_8859_1);

  private final ServerSocketChannel socket;
  private final LoopThread thread;
  private final Timer retry = new Timer(() -> watch(SelectionKey.OP_ACCEPT));
  private final AcceptRate acceptRate = new AcceptRate();
  private final AtomicInteger connections = new AtomicInteger();
  private volatile List<RespWorker> workers = List.of();
  private int maxConnections;
  private long lastId;

  /** Takes the port. Connections wait in the kernel until {@link #serve}. */
  public RespPort(InetSocketAddress address) throws IOException {
    socket = Acceptor.listenOn(address);
    thread = new LoopThread("baton-resp-acceptor", Duration.ZERO);
  }

  public int port() {
    return socket.socket().getLocalPort();
  }

  /** Completes when the thread has stopped: exceptionally if it failed. */
  public CompletableFuture<@Nullable Void> ended() {
    return thread.ended();
  }

  public void serve(List<RespHost> hosts, RespNode node) {
    ConnectionMemory memory = new ConnectionMemory(node.bufferBytes());
    maxConnections = node.maxConnections();
    workers = hosts.stream().map(host -> new RespWorker(host, node, memory, connections)).toList();
    thread.execute(() -> watch(SelectionKey.OP_ACCEPT));
  }

  /** Ends every connection. Harmless when repeated. */
  @Override
  public void close() {
    thread.close();
    Endpoints.close(socket);
    workers.forEach(RespWorker::close);
    workers = List.of();
  }

  private void accept() {
    long nowNs = thread.loop().nowNs();
    long nextNs;
    try {
      SocketChannel accepted = socket.accept();
      if (accepted == null) {
        return;
      }
      handOver(accepted);
      nextNs = acceptRate.next(nowNs);
    } catch (IOException e) {
      // The port stays ready, so to try again at once would spin.
      LOG.warn("cannot accept a connection: {}", e.getMessage());
      nextNs = nowNs + RETRY_NS;
    }
    if (nextNs > nowNs) {
      watch(0);
      thread.loop().schedule(retry, nextNs);
    }
  }

  private void handOver(SocketChannel accepted) {
    try {
      accepted.configureBlocking(false);
      accepted.setOption(StandardSocketOptions.TCP_NODELAY, true);
      accepted.setOption(StandardSocketOptions.SO_KEEPALIVE, true);
      if (connections.get() < maxConnections) {
        connections.incrementAndGet();
        long id = ++lastId;
        workers.get((int) (id % workers.size())).adopt(accepted, id);
        return;
      }
      accepted.write(ByteBuffer.wrap(TOO_MANY));
    } catch (IOException e) {
      LOG.debug("a connection ended as it was accepted", e);
    }
    Endpoints.close(accepted);
  }

  private void watch(int operations) {
    try {
      thread.register(socket, operations, this::accept);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
