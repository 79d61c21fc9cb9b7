package io.batonkv.transport.connect;

import static java.util.Objects.requireNonNull;

import io.batonkv.transport.link.AsyncSteps;
import io.batonkv.transport.link.FabricDialer;
import io.batonkv.transport.link.Link;
import io.batonkv.transport.link.LoopThread;
import io.batonkv.transport.link.SocketStream;
import io.batonkv.transport.link.Timer;
import io.batonkv.transport.tls.TlsHandshake;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.security.MessageDigest;
import java.security.cert.CertificateException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * A client's side of one handshake, from the first byte to a link on the first fabric that is
 * offered.
 */
final class ClientHandshake implements FabricDialer.Negotiation {
  private static final int MAX_BODY_BYTES = 0xFFFF;

  private final LoopThread thread;
  private final Credentials credentials;
  private final List<Secret> secrets;
  private final byte[] intent;
  private final String node;
  private final FabricOptions options;

  private final HandshakeSocket messages;
  private final CompletableFuture<Connection> result = new CompletableFuture<>();
  private final CompletableFuture<Link> link = new CompletableFuture<>();
  private final Timer deadline = new Timer(this::onDeadline);
  private @Nullable FabricDialer chosen;
  private byte[] linkKey = {};
  private @Nullable SecretVerifier proved;
  private long deadlineNs;

  /**
   * What is ruled out or tried leaves {@code options}, and the caller can start again with the
   * rest.
   */
  ClientHandshake(
      LoopThread thread, Credentials credentials, byte[] intent, String node, FabricOptions options)
      throws IOException {
    this.thread = thread;
    this.credentials = credentials;
    secrets = credentials.secrets().get();
    this.intent = intent;
    this.node = node;
    this.options = options;

    messages = new HandshakeSocket(thread, SocketChannel.open(), MAX_BODY_BYTES);
  }

  CompletableFuture<Connection> run(InetSocketAddress address, long deadlineNs) {
    this.deadlineNs = deadlineNs;
    thread.loop().schedule(deadline, deadlineNs);
    AsyncSteps.whenDone(result, connection -> finish(), failure -> finish());
    try {
      AsyncSteps.then(messages.connect(address), result, none -> sendHello(address));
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
  public SocketStream takeSocket() {
    return messages.takeSocket();
  }

  @Override
  public byte[] linkKey() {
    return linkKey;
  }

  /** Only a node's peers state an intent. */
  @Override
  public boolean isLean() {
    return intent.length == 0;
  }

  private void sendHello(InetSocketAddress address) throws IOException {
    boolean needsTls = credentials.needsTls(address.getAddress());
    messages.send(HandshakeSocket.HELLO, new HandshakeFields().add(needsTls).toBytes());
    AsyncSteps.then(
        messages.receive(HandshakeSocket.TERMS),
        result,
        terms -> {
          if (HandshakeFields.flag(terms)) {
            encrypt(address.getHostString());
          } else if (needsTls) {
            throw new DialException(
                DialException.Reason.PROTOCOL,
                "the peer declined TLS, which no node does; is something in between?");
          } else {
            awaitChallenge();
          }
        });
  }

  private void encrypt(String host) {
    AsyncSteps.then(
        TlsHandshake.dial(thread, messages.socket(), () -> credentials.trust().get().dialling(host))
            .exceptionallyCompose(failure -> CompletableFuture.failedFuture(explain(failure))),
        result,
        tls -> {
          messages.resumeIn(tls);
          awaitChallenge();
        });
  }

  private static Throwable explain(Throwable failure) {
    return failure.getCause() instanceof CertificateException cause
        ? new DialException(
            DialException.Reason.SECRET,
            "the node's certificate is not one that the given authority has issued for it: "
                + cause.getMessage())
        : failure;
  }

  private void awaitChallenge() {
    AsyncSteps.then(messages.receive(HandshakeSocket.CHALLENGE), result, this::onChallenge);
  }

  private void onChallenge(ByteBuffer challenge) throws IOException {
    byte[] nodeNonce = HandshakeFields.bytes(challenge);
    byte[] nonce = Secret.nonce();
    String user = secrets.isEmpty() ? "" : secrets.get(0).user();
    HandshakeFields proof = new HandshakeFields().add(user).add(nonce).add(intent);
    byte[] transcript = SecretVerifier.transcript(user, nonce, nodeNonce, messages.certificate());
    secrets.forEach(secret -> proof.add(secret.prove(transcript)));
    messages.send(HandshakeSocket.PROOF, proof.toBytes());
    AsyncSteps.then(
        messages.receive(HandshakeSocket.WELCOME),
        result,
        welcome -> {
          byte[] nodeProof = HandshakeFields.bytes(welcome);
          proved = secrets.isEmpty() ? null : check(nodeProof, transcript);
          linkKey = proved == null ? nodeNonce : proved.linkKey(transcript);
          onWelcome(welcome);
        });
  }

  /** Says which secret the node has proved. */
  private SecretVerifier check(byte[] nodeProof, byte[] transcript) throws DialException {
    for (Secret secret : secrets) {
      if (MessageDigest.isEqual(nodeProof, secret.verifier().nodeProof(transcript))) {
        return secret.verifier();
      }
    }
    throw new DialException(DialException.Reason.SECRET, "the node could not prove the secret");
  }

  private void onWelcome(ByteBuffer welcome) throws IOException {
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
          if (proved != null) {
            credentials.observer().onLink(opened, thread, proved);
          }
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
