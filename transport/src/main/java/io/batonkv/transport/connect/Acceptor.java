package io.batonkv.transport.connect;

import io.batonkv.transport.link.LogThrottle;
import java.io.IOException;
import java.net.InetSocketAddress;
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

  private final ListeningPort port;
  private final InetSocketAddress address;
  private final Strangers<NodeHandshake> handshakes =
      new Strangers<>(
          Strangers.limitOfPort(), quietest -> quietest.abort("too many handshakes are under way"));
  private final LogThrottle refusals = new LogThrottle(LOG, 20);

  /** Takes the port. Connections wait in the kernel until {@link #serve}. */
  public Acceptor(InetSocketAddress wanted) throws IOException {
    port = new ListeningPort(wanted, "baton-acceptor");
    address = new InetSocketAddress(wanted.getAddress(), port.number());
  }

  public InetSocketAddress address() {
    return address;
  }

  /** Completes when the thread has stopped: exceptionally if it failed, and the port with it. */
  public CompletableFuture<@Nullable Void> ended() {
    return port.thread.ended();
  }

  public void serve(Service service) {
    HandshakeGate gate = new HandshakeGate(port.thread.loop());
    port.start(
        socket -> new NodeHandshake(port.thread, socket, service, handshakes, gate, refusals).run(),
        () -> true);
  }

  /** Hands out no more links, but keeps the port. */
  public void stopServing() {
    port.stop();
    port.thread.await(
        () -> handshakes.all().forEach(handshake -> handshake.abort("the node is stopping")));
  }

  @Override
  public void close() {
    port.close();
  }
}
