package io.batonkv.transport.connect;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.batonkv.transport.link.AsyncSteps;
import io.batonkv.transport.link.Endpoints;
import io.batonkv.transport.link.FabricListener;
import io.batonkv.transport.link.LogThrottle;
import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.LoopThread;
import io.batonkv.transport.link.SocketStream;
import io.batonkv.transport.link.Timer;
import io.batonkv.transport.tls.TlsHandshake;
import java.io.EOFException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A node's side of one handshake. Until the proof, a peer learns nothing and gets nothing. */
final class NodeHandshake implements FabricListener.Applicant {
  private static final Logger LOG = LoggerFactory.getLogger(NodeHandshake.class);
  private static final int MAX_BODY_BYTES = 512;
  private static final int TIMEOUT_SECONDS = 30;

  private final LoopThread thread;
  private final Loop loop;
  private final InetAddress source;
  private final Strangers<NodeHandshake> strangers;
  private final HandshakeGate gate;
  private final Service service;
  private final LogThrottle refusals;
  private final String peer;
  private final HandshakeSocket messages;
  private final byte[] nonce = Secret.nonce();
  private final CompletableFuture<Boolean> done = new CompletableFuture<>();
  private final Timer deadline =
      new Timer(() -> abort("it did not finish the handshake in " + TIMEOUT_SECONDS + " s"));

  /** With no secret there is nothing to derive it from, and the nonce is as good as any key. */
  private byte[] linkKey = nonce;

  private BooleanSupplier admission = () -> true;
  private Service.Ending ending = socketKept -> {};

  NodeHandshake(
      LoopThread thread,
      SocketChannel socket,
      Service service,
      Strangers<NodeHandshake> strangers,
      HandshakeGate gate,
      LogThrottle refusals)
      throws IOException {
    this.thread = thread;
    this.strangers = strangers;
    this.gate = gate;
    source = socket.socket().getInetAddress();
    this.service = service;
    this.refusals = refusals;
    loop = thread.loop();
    peer = Endpoints.describe(socket.getRemoteAddress());
    messages = new HandshakeSocket(thread, socket, MAX_BODY_BYTES);
  }

  void run() {
    loop.schedule(deadline, loop.nowNs() + SECONDS.toNanos(TIMEOUT_SECONDS));
    AsyncSteps.whenDone(
        done,
        accepted -> finish(),
        failure -> {
          report(failure);
          finish();
        });
    await(HandshakeSocket.HELLO, this::onHello);
  }

  void abort(String why) {
    done.completeExceptionally(new IOException(why));
  }

  @Override
  public void answer(byte[] answer) throws IOException {
    messages.send(HandshakeSocket.ANSWER, answer);
  }

  @Override
  public SocketStream takeSocket() {
    return messages.moveSocket();
  }

  @Override
  public byte[] linkKey() {
    return linkKey;
  }

  @Override
  public BooleanSupplier admission() {
    return admission;
  }

  private void await(short type, AsyncSteps.Step<ByteBuffer> next) {
    strangers.add(this);
    AsyncSteps.then(messages.receive(type), done, next);
  }

  private void onHello(ByteBuffer hello) throws IOException {
    if (HandshakeFields.flag(hello) || service.authenticator().tls().covers(source)) {
      strangers.add(this);
      AsyncSteps.then(gate.enter(source, done), done, admitted -> encrypt());
    } else {
      messages.send(HandshakeSocket.TERMS, new HandshakeFields().add(false).toBytes());
      challenge();
    }
  }

  private void encrypt() throws IOException {
    messages.send(HandshakeSocket.TERMS, new HandshakeFields().add(true).toBytes());
    strangers.add(this);
    AsyncSteps.then(
        TlsHandshake.accept(thread, messages.socket(), service.authenticator()::newEngine),
        done,
        tls -> {
          messages.resumeIn(tls);
          challenge();
        });
  }

  private void challenge() throws IOException {
    messages.send(HandshakeSocket.CHALLENGE, new HandshakeFields().add(nonce).toBytes());
    await(HandshakeSocket.PROOF, this::onProof);
  }

  private void onProof(ByteBuffer proof) throws IOException {
    String user = HandshakeFields.text(proof);
    byte[] transcript =
        SecretVerifier.transcript(
            user, HandshakeFields.bytes(proof), nonce, messages.certificate());
    ByteBuffer intent = HandshakeFields.buffer(proof);
    SecretVerifier verifier = verify(user, proof, transcript);
    if (verifier != null) {
      linkKey = verifier.linkKey(transcript);
      // A local, so that whoever keeps the answer does not keep this handshake.
      Authenticator authenticator = service.authenticator();
      admission = () -> authenticator.verifiersOf(user).contains(verifier);
    }
    boolean exposed = messages.certificate().length == 0 && !source.isLoopbackAddress();
    Login login = new Login(verifier == null ? "" : user, verifier, peer, exposed);
    welcome(
        service.reception().receive(login, intent),
        verifier == null ? new byte[0] : verifier.nodeProof(transcript));
  }

  /** Returns the verifier that one of the proofs fits, or null if neither end has a secret. */
  private @Nullable SecretVerifier verify(String user, ByteBuffer proofs, byte[] transcript)
      throws DialException {
    Authenticator authenticator = service.authenticator();
    boolean hasSecret = !authenticator.verifiersOf("").isEmpty();
    if (hasSecret != proofs.hasRemaining()) {
      throw new DialException(
          DialException.Reason.SECRET,
          hasSecret
              ? "the node requires a secret, and the client has none"
              : "the client has a secret, and the node was started without one");
    } else if (!hasSecret) {
      return null;
    }
    while (proofs.hasRemaining()) {
      byte[] proof = HandshakeFields.bytes(proofs);
      for (SecretVerifier verifier : authenticator.verifiersOf(user)) {
        if (verifier.accepts(proof, transcript)) {
          return verifier;
        }
      }
    }
    throw authenticator.refusalOf(user);
  }

  private void welcome(Service.Welcome decided, byte[] nodeProof) throws IOException {
    ending = decided.ending();
    byte[] greeting = new byte[decided.greeting().remaining()];
    decided.greeting().get(greeting);
    HandshakeFields welcome = new HandshakeFields().add(nodeProof).add(greeting);
    for (FabricListener fabric : decided.fabrics()) {
      welcome.add(fabric.name()).add("").add(fabric.offer());
    }
    decided.excuses().forEach((fabric, excuse) -> welcome.add(fabric).add(excuse).add(""));
    messages.send(HandshakeSocket.WELCOME, welcome.toBytes());
    await(HandshakeSocket.CHOICE, choice -> onChoice(choice, decided));
  }

  private void onChoice(ByteBuffer choice, Service.Welcome decided) throws IOException {
    if (!admission.getAsBoolean()) {
      throw new DialException(DialException.Reason.SECRET, "the client's secret is no longer good");
    }
    String name = HandshakeFields.text(choice);
    FabricListener fabric =
        decided.fabrics().stream()
            .filter(offered -> offered.name().equals(name))
            .findFirst()
            .orElseThrow(() -> new ProtocolException("it chose a fabric that was not offered"));

    fabric.accept(
        HandshakeFields.buffer(choice), this, decided.owner().thread(), decided.owner().onLink());
    done.complete(true);
  }

  private void report(Throwable failure) {
    // Port checks, and clients that found no fabric to their liking, simply hang up.
    if (failure instanceof EOFException) {
      return;
    }
    // A dead node's peers go on asking for it at whatever has its address now, and a refusal that
    // may pass has been logged by its maker.
    boolean quiet =
        failure instanceof DialException e
            && (e.reason() == DialException.Reason.STRANGER || e.reason().mayPass());
    String line = "refused a connection from " + peer + ": " + DialException.describe(failure);
    if (quiet) {
      LOG.debug("{}", line);
    } else {
      refusals.warn(loop.nowNs(), line);
    }
    if (failure instanceof DialException refusal) {
      try {
        messages.refuse(refusal);
      } catch (IOException e) {
        LOG.debug("could not tell {} why", peer, e);
      }
    }
  }

  private void finish() {
    loop.cancel(deadline);
    messages.close();
    strangers.remove(this);
    ending.onEnded(messages.socket().isOpen());
  }
}
