package io.batonkv.transport.connect;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.batonkv.transport.link.AsyncSteps;
import io.batonkv.transport.link.Endpoints;
import io.batonkv.transport.link.FabricListener;
import io.batonkv.transport.link.LogThrottle;
import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.LoopThread;
import io.batonkv.transport.link.Timer;
import java.io.EOFException;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.util.concurrent.CompletableFuture;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A node's side of one handshake. Until the proof, a peer learns nothing and gets nothing. */
final class NodeHandshake implements FabricListener.Applicant {
  private static final Logger LOG = LoggerFactory.getLogger(NodeHandshake.class);
  private static final int MAX_BODY_BYTES = 256;
  private static final int TIMEOUT_SECONDS = 30;

  private final Loop loop;
  private final Service service;
  private final LogThrottle refusals;
  private final String peer;
  private final HandshakeSocket messages;
  private final byte[] nonce = Secret.nonce();
  private final CompletableFuture<Boolean> done = new CompletableFuture<>();
  private final Timer deadline =
      new Timer(() -> abort("it did not finish the handshake in " + TIMEOUT_SECONDS + " s"));
  private byte[] clientNonce = {};

  NodeHandshake(LoopThread thread, SocketChannel socket, Service service, LogThrottle refusals)
      throws IOException {
    this.service = service;
    this.refusals = refusals;
    loop = thread.loop();
    peer = Endpoints.describe(socket.getRemoteAddress());
    messages = new HandshakeSocket(thread, socket, MAX_BODY_BYTES);
  }

  void run(Runnable onEnded) {
    loop.schedule(deadline, loop.nowNs() + SECONDS.toNanos(TIMEOUT_SECONDS));
    AsyncSteps.whenDone(
        done,
        accepted -> finish(onEnded),
        failure -> {
          report(failure);
          finish(onEnded);
        });
    AsyncSteps.then(messages.receive(HandshakeSocket.HELLO), done, this::onHello);
  }

  void abort(String why) {
    done.completeExceptionally(new IOException(why));
  }

  @Override
  public void answer(byte[] answer) throws IOException {
    messages.send(HandshakeSocket.ANSWER, answer);
  }

  @Override
  public SocketChannel takeSocket() {
    return messages.moveSocket();
  }

  @Override
  public byte[] linkKey() {
    return service.secret().linkKey(clientNonce, nonce);
  }

  private void onHello(ByteBuffer hello) throws IOException {
    clientNonce = HandshakeFields.bytes(hello);
    if (service.secret().isSet() != (clientNonce.length > 0)) {
      throw new DialException(
          DialException.Reason.SECRET,
          service.secret().isSet()
              ? "the node requires a secret, and the client has none"
              : "the client has a secret, and the node was started without one");
    }
    messages.send(HandshakeSocket.CHALLENGE, new HandshakeFields().add(nonce).toBytes());
    AsyncSteps.then(messages.receive(HandshakeSocket.PROOF), done, this::onProof);
  }

  private void onProof(ByteBuffer proof) throws IOException {
    if (!service.secret().verify(HandshakeFields.bytes(proof), "client", clientNonce, nonce)) {
      throw new DialException(DialException.Reason.SECRET, "the client's secret is not the node's");
    }
    Service.Welcome decided = service.reception().receive(HandshakeFields.buffer(proof));
    byte[] greeting = new byte[decided.greeting().remaining()];
    decided.greeting().get(greeting);
    HandshakeFields welcome =
        new HandshakeFields().add(service.secret().prove("node", clientNonce, nonce)).add(greeting);
    for (FabricListener fabric : decided.fabrics()) {
      welcome.add(fabric.name()).add("").add(fabric.offer());
    }
    decided.excuses().forEach((fabric, excuse) -> welcome.add(fabric).add(excuse).add(""));
    messages.send(HandshakeSocket.WELCOME, welcome.toBytes());
    AsyncSteps.then(
        messages.receive(HandshakeSocket.CHOICE), done, choice -> onChoice(choice, decided));
  }

  private void onChoice(ByteBuffer choice, Service.Welcome decided) throws IOException {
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

  private void finish(Runnable onEnded) {
    loop.cancel(deadline);
    messages.close();
    onEnded.run();
  }
}
