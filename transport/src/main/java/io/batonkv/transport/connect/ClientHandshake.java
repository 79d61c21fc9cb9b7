package io.batonkv.transport.connect;

import static java.util.Objects.requireNonNull;

import io.batonkv.transport.link.AsyncSteps;
import io.batonkv.transport.link.FabricDialer;
import io.batonkv.transport.link.Link;
import io.batonkv.transport.link.LoopThread;
import io.batonkv.transport.link.Timer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * A client's side of one handshake, from the first byte to a link on the first fabric that is
 * offered.
 */
final class ClientHandshake implements FabricDialer.Negotiation {
  private static final int MAX_BODY_BYTES = 0xFFFF;

  private final LoopThread thread;
  private final Secret secret;
  private final byte[] intent;
  private final String node;
  private final FabricOptions options;
  private final byte[] nonce;
  private final HandshakeSocket messages;
  private final CompletableFuture<Connection> result = new CompletableFuture<>();
  private final CompletableFuture<Link> link = new CompletableFuture<>();
  private final Timer deadline = new Timer(this::onDeadline);
  private @Nullable FabricDialer chosen;
  private byte[] nodeNonce = {};
  private long deadlineNs;

  /**
   * What is ruled out or tried leaves {@code options}, and the caller can start again with the
   * rest.
   */
  ClientHandshake(
      LoopThread thread, Secret secret, byte[] intent, String node, FabricOptions options)
      throws IOException {
    this.thread = thread;
    this.secret = secret;
    this.intent = intent;
    this.node = node;
    this.options = options;
    nonce = secret.clientNonce();
    messages = new HandshakeSocket(thread, SocketChannel.open(), MAX_BODY_BYTES);
  }

  CompletableFuture<Connection> run(InetSocketAddress address, long deadlineNs) {
    this.deadlineNs = deadlineNs;
    thread.loop().schedule(deadline, deadlineNs);
    AsyncSteps.whenDone(result, connection -> finish(), failure -> finish());
    try {
      AsyncSteps.then(messages.connect(address), result, none -> sendHello());
    } catch (IOException e) {
      result.completeExceptionally(e);
    }
    return result;
  }

  @Override
  public CompletableFuture<ByteBuffer> request(byte[] request) {
    try {
      String fabric = requireNonNull(chosen).name();
      messages.send(
          HandshakeSocket.CHOICE, new HandshakeFields().add(fabric).add(request).toBytes());
      return messages.receive(HandshakeSocket.ANSWER);
    } catch (IOException e) {
      return CompletableFuture.failedFuture(e);
    }
  }

  @Override
  public SocketChannel takeSocket() {
    return messages.takeSocket();
  }

  @Override
  public byte[] linkKey() {
    return secret.linkKey(nonce, nodeNonce);
  }

  /** Only a node's peers state an intent. */
  @Override
  public boolean isLean() {
    return intent.length == 0;
  }

  private void sendHello() throws IOException {
    messages.send(HandshakeSocket.HELLO, new HandshakeFields().add(nonce).toBytes());
    AsyncSteps.then(messages.receive(HandshakeSocket.CHALLENGE), result, this::onChallenge);
  }

  private void onChallenge(ByteBuffer challenge) throws IOException {
    nodeNonce = HandshakeFields.bytes(challenge);
    messages.send(
        HandshakeSocket.PROOF,
        new HandshakeFields().add(secret.prove("client", nonce, nodeNonce)).add(intent).toBytes());
    AsyncSteps.then(messages.receive(HandshakeSocket.WELCOME), result, this::onWelcome);
  }

  private void onWelcome(ByteBuffer welcome) throws IOException {
    if (!secret.verify(HandshakeFields.bytes(welcome), "node", nonce, nodeNonce)) {
      throw new DialException(DialException.Reason.SECRET, "the node could not prove the secret");
    }
    ByteBuffer greeting = HandshakeFields.buffer(welcome);
    FabricOptions.Attempt attempt = options.choose(welcome);
    if (attempt == null) {
      throw noFabric();
    }
    dial(attempt, greeting);
  }

  private void dial(FabricOptions.Attempt attempt, ByteBuffer greeting) {
    FabricDialer fabric = attempt.fabric();
    chosen = fabric;
    // A rail or a fabric that hangs must leave time for the next.
    long nowNs = thread.loop().nowNs();
    thread.loop().schedule(deadline, nowNs + (deadlineNs - nowNs) / attempt.shares());
    AsyncSteps.whenDone(
        link,
        opened -> {
          String reason =
              options.reasons().isEmpty() ? "it is the first choice" : options.reasons();
          Route route = new Route(node, fabric.name(), reason, fabric.isEmulated());
          result.complete(
              new Connection(opened, route, greeting, attempt.rails(), options.hasRdmaFailed()));
        },
        failure -> {
          options.onFailed(attempt, failure);
          // tcp is the handshake's own socket, so its failure is the node's silence and may pass.
          boolean silence = fabric.name().equals(TcpDialer.NAME);
          result.completeExceptionally(
              silence
                  ? new DialException(DialException.Reason.UNREACHABLE, options.reasons())
                  : noFabric());
        });
    fabric.dial(attempt.way().offer(), this, link);
  }

  private DialException noFabric() {
    return new DialException(DialException.Reason.FABRIC, options.reasons());
  }

  private void onDeadline() {
    IOException timeout = new IOException("no answer within the time-out");
    link.completeExceptionally(timeout);
    result.completeExceptionally(timeout);
  }

  private void finish() {
    thread.loop().cancel(deadline);
    messages.close();
  }
}
