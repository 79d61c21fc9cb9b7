package io.batonkv.loadgen.load;

import io.batonkv.transport.connect.Route;
import io.batonkv.transport.connect.TcpDialer;
import io.batonkv.transport.link.Endpoints;
import io.batonkv.transport.link.LoopThread;
import io.batonkv.transport.tls.Trust;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One thread's clients of another store, each with a connection of its own. */
public final class PeerTarget extends LoadTarget {
  private static final byte[] PROBE_KEY = PeerProtocol.ascii("baton-loadgen-probe");

  final LoopThread thread;
  final String name;
  final InetSocketAddress address;
  final String host;

  /** Null for connections in the clear. */
  final @Nullable Trust trust;

  final PeerProtocol protocol;
  final long timeoutNs;
  final PeerBuffers buffers = new PeerBuffers();
  long gets;
  private final PeerLink[] links;

  /** Looks the host up and chooses among its addresses, once, on the calling thread. */
  public PeerTarget(
      LoopThread thread, PeerAddress peer, @Nullable Trust trust, int clients, Duration timeout)
      throws UnknownHostException {
    this.thread = thread;
    this.trust = trust;
    name = peer.url();
    host = peer.address().getHostString();
    List<InetSocketAddress> found = Endpoints.resolve(peer.address());
    if (found.isEmpty()) {
      throw new UnknownHostException("cannot connect to " + name + ": the host is unknown");
    }
    // The last address is not probed: if it is down too, the first command reports why.
    int last = found.size() - 1;
    address = Endpoints.firstListening(found.subList(0, last), timeout).orElse(found.get(last));
    protocol = peer.kind().protocol();
    timeoutNs = timeout.toNanos();
    links = new PeerLink[clients];
    Arrays.setAll(links, client -> new PeerLink(this));
  }

  /**
   * Connects a client and reads a key, since a server that is full, wants a password or speaks
   * another protocol still accepts.
   */
  @Override
  public void connect(int client, Consumer<@Nullable String> callback) {
    TargetCall[] probe = new TargetCall[1];
    probe[0] = newCall(() -> callback.accept(probe[0].error));
    probe[0].get(client, ByteBuffer.wrap(PROBE_KEY));
  }

  @Override
  int clients() {
    return links.length;
  }

  @Override
  TargetCall newCall(Runnable listener) {
    return new PeerRequest(this, listener);
  }

  @Override
  boolean hasVersions() {
    return false;
  }

  @Override
  void addGets(DriverCounts counts, int sign) {
    counts.gets += sign * gets;
  }

  @Override
  public List<Route> routes() {
    return List.of(new Route(name, TcpDialer.NAME, "it has no other fabric", false));
  }

  @Override
  public void close() {
    for (PeerLink link : links) {
      link.drop("the client was closed");
    }
  }

  PeerLink link(int client) {
    return links[client];
  }
}
