package io.batonkv.client.internal;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.junit.jupiter.api.Assertions.assertNull;

import io.batonkv.protocol.map.Greeting;
import io.batonkv.protocol.map.Roster;
import io.batonkv.protocol.wire.Operation;
import io.batonkv.protocol.wire.Reply;
import io.batonkv.protocol.wire.Request;
import io.batonkv.protocol.wire.Status;
import io.batonkv.transport.connect.Connection;
import io.batonkv.transport.connect.Connector;
import io.batonkv.transport.connect.DialException;
import io.batonkv.transport.connect.Route;
import io.batonkv.transport.link.SeededWire;
import io.batonkv.transport.rpc.Channel;
import io.batonkv.transport.schedule.Sender;
import io.batonkv.transport.schedule.TurnObserver;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;

/** A node that only notes what it is asked, and replies as a test tells it to. */
final class ScriptedNode implements Channel.Handler {
  static final Duration TIMEOUT = Duration.ofSeconds(5);

  record Asked(long id, Operation operation, long writer, long sequence) {}

  final SeededWire wire;
  final Queue<Asked> asked = new ArrayDeque<>();

  /** Why dialling fails, if it does. */
  DialException.Reason refusal;

  int links;

  /** Whether a new link is a fall back to tcp. */
  boolean fallsBack;

  /** Whether a dial that will take only rdma succeeds. */
  boolean rdmaWorks;

  final List<Long> rdmaDialsNs = new ArrayList<>();

  /** Drawn at each start of a node. */
  long nonce = 1;

  /** In the order in which they were made. */
  final List<Channel> channels = new ArrayList<>();

  /** How many links the session has closed. */
  int closedLinks;

  /** The one on which it replies, which is the latest unless a test chooses. */
  Channel channel;

  ScriptedNode(long seed) {
    wire = new SeededWire(seed);
  }

  Session connect(SessionIdentity identity) {
    SessionSettings settings =
        new SessionSettings(TIMEOUT, 1, Sender.ignoringTurns(TurnObserver.NONE));
    Connector connector =
        new Connector() {
          @Override
          public CompletableFuture<Connection> connect() {
            return dial("memory", fallsBack);
          }

          @Override
          public CompletableFuture<Connection> connectOnRdma() {
            rdmaDialsNs.add(wire.loop.nowNs());
            return rdmaWorks ? dial("rdma", false) : Connector.super.connectOnRdma();
          }
        };
    Session session = new Session(wire.loop, connector, settings, identity);
    session.connect(failure -> assertNull(failure));
    return session;
  }

  Asked next() {
    wire.settle();
    return asked.remove();
  }

  void reply(Asked to, Status status, long number) {
    reply(to, status, number, new byte[0]);
  }

  void reply(Asked to, Status status, long number, byte[] payload) {
    int at = channel.frame(to.id, Reply.HEADER_BYTES + payload.length);
    channel.buffer().put(Reply.putHeader(channel.buffer(), at, status, number), payload);
    wire.settle();
  }

  void send(long id, byte[] body) {
    int at = channel.frame(id, body.length);
    channel.buffer().put(at, body);
    wire.settle();
  }

  /** Closes the link, and leaves the session time to dial again. */
  void cut() {
    channel.close();
    pass(Duration.ofMillis(600));
  }

  void pass(Duration time) {
    for (long ms = 0; ms < time.toMillis(); ms += 10) {
      wire.settle();
      wire.advance(MILLISECONDS.toNanos(10));
    }
    wire.settle();
  }

  @Override
  public boolean onFrame(long id, ByteBuffer buffer, int offset, int length) {
    try {
      Request request = new Request().wrap(buffer, offset, length);
      Operation operation = request.operation();
      return asked.add(
          operation.isWrite()
              ? new Asked(id, operation, request.writer(), request.sequence())
              : new Asked(id, operation, 0, 0));
    } catch (ProtocolException e) {
      throw new AssertionError("the session sent a malformed request", e);
    }
  }

  @Override
  public void onWritable() {}

  @Override
  public void onClosed(IOException cause) {
    closedLinks++;
  }

  private CompletableFuture<Connection> dial(String fabric, boolean fallback) {
    if (refusal != null) {
      return CompletableFuture.failedFuture(new DialException(refusal, "refused"));
    }
    links++;
    SeededWire.End[] link = wire.connect();
    channel = Channel.serving(wire.loop, link[1], this);
    channels.add(channel);
    return CompletableFuture.completedFuture(
        new Connection(
            link[0],
            new Route("the node", fabric, "", true),
            Greeting.alone(nonce, new Roster(1, List.of())).encode(),
            0,
            fallback));
  }
}
