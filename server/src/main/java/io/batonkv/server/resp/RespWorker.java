package io.batonkv.server.resp;

import io.batonkv.client.internal.ClusterView;
import io.batonkv.client.internal.Session;
import io.batonkv.client.internal.SessionIdentity;
import io.batonkv.client.internal.SessionSettings;
import io.batonkv.protocol.map.NodeAddresses;
import io.batonkv.transport.connect.Connection;
import io.batonkv.transport.connect.Connector;
import io.batonkv.transport.connect.DialException;
import io.batonkv.transport.connect.Dialer;
import io.batonkv.transport.connect.Route;
import io.batonkv.transport.connect.Strangers;
import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.LoopThread;
import io.batonkv.transport.link.SocketStream;
import io.batonkv.transport.schedule.Sender;
import java.nio.ByteBuffer;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;

/** One worker's connections, and what they share. */
final class RespWorker {
  private static final String THIS_NODE = "this node";
  private static final int REMEMBERED_PLACES = 4096;
  private static final int SOCKET_BUFFER_BYTES = 256 << 10;

  final LoopThread thread;
  final Loop loop;
  final RespNode node;
  final ConnectionMemory memory;
  final DirectPath direct;

  /** All its sockets read and write through this. It holds nothing between calls. */
  final ByteBuffer socketBuffer = ByteBuffer.allocateDirect(SOCKET_BUFFER_BYTES);

  /** Routes, and retries through failovers, whatever the {@link DirectPath} does not take. */
  final Session session;

  private final RespHost host;
  private final Dialer dialer;
  private final AtomicInteger connectionsOfNode;
  private final Set<RespConnection> connections = new HashSet<>();

  /** Those that have not authenticated, or that are over the limit and being told so. */
  final Strangers<RespConnection> strangers;

  RespWorker(
      RespHost host,
      RespNode node,
      ConnectionMemory memory,
      AtomicInteger connectionsOfNode,
      int maxStrangers) {
    this.host = host;
    strangers = new Strangers<>(maxStrangers, RespConnection::close);
    this.node = node;
    this.memory = memory;
    this.connectionsOfNode = connectionsOfNode;
    thread = host.thread();
    loop = host.loop();
    dialer = new Dialer(thread, node.dialling());
    direct = new DirectPath(host, SessionIdentity.fresh(loop));
    session =
        new Session(
            new ClusterView(loop, List.of(THIS_NODE), this::connectorTo),
            new SessionSettings(node.dialling().timeout(), REMEMBERED_PLACES, new Sender()),
            SessionIdentity.fresh(loop));
    node.access().onRevocation(() -> thread.execute(this::closeRevoked));
  }

  void adopt(SocketStream socket, long id) {
    RespConnection connection = new RespConnection(this, socket, id);
    connections.add(connection);
    connection.start();
  }

  /** Takes one of the node's places, if any is left. Strangers have none. */
  boolean tryAdmit() {
    int most = node.maxConnections();
    return connectionsOfNode.getAndUpdate(count -> Math.min(most - 1, count) + 1) < most;
  }

  void onClosed(RespConnection connection, boolean admitted) {
    connections.remove(connection);
    strangers.remove(connection);
    connectionsOfNode.addAndGet(admitted ? -1 : 0);
  }

  private void closeRevoked() {
    connections.stream().filter(RespConnection::isRevoked).toList().forEach(RespConnection::close);
  }

  int connectionsOfNode() {
    return connectionsOfNode.get();
  }

  /** From another thread. */
  void close() {
    thread.await(
        () -> {
          List.copyOf(connections).forEach(RespConnection::close);
          session.close();
        });
    dialer.close();
  }

  private Connector connectorTo(String address) {
    return address.equals(THIS_NODE) || node.isAt(address)
        ? this::linkToThisNode
        : dialer.to(NodeAddresses.parse(address));
  }

  private CompletableFuture<Connection> linkToThisNode() {
    try {
      ByteBuffer greeting = node.greeter().greet().encode();
      LocalLink link = new LocalLink(loop);
      host.serve().accept(link.otherEnd());
      Route route = new Route(THIS_NODE, link.fabric(), "it is in this process", false);
      return CompletableFuture.completedFuture(new Connection(link, route, greeting));
    } catch (DialException e) {
      return CompletableFuture.failedFuture(e);
    }
  }
}
