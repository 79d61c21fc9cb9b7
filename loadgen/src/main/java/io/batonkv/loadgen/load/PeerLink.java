package io.batonkv.loadgen.load;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.batonkv.transport.link.AsyncSteps;
import io.batonkv.transport.link.Deferred;
import io.batonkv.transport.link.Endpoints;
import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.SocketStream;
import io.batonkv.transport.link.Timer;
import io.batonkv.transport.tls.TlsHandshake;
import io.batonkv.transport.tls.Trust;
import java.io.EOFException;
import java.io.IOException;
import java.net.ProtocolException;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * One client's pipelined connection. What a pass submits leaves in one write at its end.
 *
 * <p>Replies are matched to requests only by their order, so a time-out or a broken reply ends the
 * connection and fails all that is on it. The next command connects again.
 */
final class PeerLink {
  private final PeerTarget target;
  private final Loop loop;
  private final Deferred flush = new Deferred(this::flush);
  private final Timer deadline = new Timer(this::onDeadline);

  // One list, oldest first: those sent, then those unsent, of which the last may lack a deadline.
  private @Nullable PeerRequest oldest;
  private @Nullable PeerRequest firstUnsent;
  private @Nullable PeerRequest firstUntimed;
  private @Nullable PeerRequest newest;

  /** How much of {@link #firstUnsent} the socket has taken. */
  private int sentBytes;

  private @Nullable SocketChannel socket;

  /** Completed to abandon a TLS handshake, whose end must not touch a later connection. */
  private @Nullable CompletableFuture<Boolean> handshake;

  /** Null until the socket is connected, and any TLS handshake is done. */
  private @Nullable SocketStream stream;

  private boolean writable;

  /** Holds the start of a reply. */
  private @Nullable ByteBuffer partial;

  PeerLink(PeerTarget target) {
    this.target = target;
    loop = target.thread.loop();
  }

  void submit(PeerRequest command) {
    command.next = null;
    if (newest == null) {
      oldest = command;
    } else {
      newest.next = command;
    }
    newest = command;
    firstUnsent = firstUnsent == null ? command : firstUnsent;
    firstUntimed = firstUntimed == null ? command : firstUntimed;
    loop.defer(flush);
  }

  /** Ends the connection, and fails its commands. */
  void drop(String why) {
    if (handshake != null) {
      handshake.complete(false);
    }
    if (stream != null) {
      stream.close();
    } else if (socket != null) {
      Endpoints.close(socket);
    }
    if (partial != null) {
      target.buffers.giveBack(partial);
    }
    loop.cancel(deadline);
    PeerRequest command = oldest;
    oldest = firstUnsent = firstUntimed = newest = null;
    socket = null;
    handshake = null;
    stream = null;
    partial = null;
    writable = false;
    sentBytes = 0;
    while (command != null) {
      PeerRequest next = command.next;
      command.fail(why);
      command.finish();
      command = next;
    }
  }

  private void flush() {
    if (oldest == null) {
      return;
    }
    long deadlineNs = loop.nowNs() + target.timeoutNs;
    for (; firstUntimed != null; firstUntimed = firstUntimed.next) {
      firstUntimed.deadlineNs = deadlineNs;
    }
    if (!deadline.isScheduled()) {
      loop.schedule(deadline, oldest.deadlineNs);
    }
    try {
      if (socket == null) {
        connect();
      } else if (writable) {
        write(requireNonNull(stream));
      }
    } catch (IOException e) {
      fail(e);
    }
  }

  private void connect() throws IOException {
    SocketChannel opened = SocketChannel.open();
    socket = opened;
    opened.configureBlocking(false);
    opened.setOption(StandardSocketOptions.TCP_NODELAY, true);
    int awaited = opened.connect(target.address) ? SelectionKey.OP_WRITE : SelectionKey.OP_CONNECT;
    target.thread.register(opened, awaited, () -> onConnectable(opened));
  }

  private void onConnectable(SocketChannel opened) {
    try {
      if (!opened.finishConnect()) {
        return;
      }
      Trust trust = target.trust;
      if (trust == null) {
        use(new SocketStream(opened));
      } else {
        encrypt(opened, trust);
      }
    } catch (IOException e) {
      fail(e);
    }
  }

  private void encrypt(SocketChannel opened, Trust trust) throws IOException {
    // The socket stays ready while the engine is being made on another thread.
    target.thread.register(opened, 0, () -> {});
    CompletableFuture<Boolean> outcome = new CompletableFuture<>();
    handshake = outcome;
    AsyncSteps.then(
        TlsHandshake.dial(target.thread, opened, () -> trust.dialling(target.host)),
        outcome,
        this::use);
    AsyncSteps.whenDone(outcome, abandoned -> {}, this::fail);
  }

  private void use(SocketStream ready) throws IOException {
    ready.register(target.thread, this::onReady);
    stream = ready;
    setWritable(true);
    loop.defer(flush);
  }

  private void onReady(boolean readable, boolean drained) {
    try {
      if (readable) {
        read(requireNonNull(stream));
      }
      if (drained && stream != null) {
        setWritable(true);
        loop.defer(flush);
      }
    } catch (IOException e) {
      fail(e);
    }
  }

  private void write(SocketStream stream) throws IOException {
    while (firstUnsent != null && writable) {
      ByteBuffer out = target.buffers.out.clear();
      firstUnsent.copyTo(out, sentBytes);
      for (PeerRequest more = firstUnsent.next;
          more != null && out.hasRemaining();
          more = more.next) {
        more.copyTo(out, 0);
      }
      sentBytes += stream.write(out.flip());
      while (firstUnsent != null && sentBytes >= firstUnsent.wireBytes()) {
        sentBytes -= firstUnsent.wireBytes();
        firstUnsent = firstUnsent.next;
      }
      if (out.hasRemaining()) {
        setWritable(false);
      }
    }
  }

  private void setWritable(boolean writable) {
    this.writable = writable;
    requireNonNull(stream).watch(true, !writable);
  }

  private void read(SocketStream stream) throws IOException {
    ByteBuffer in = partial == null ? target.buffers.borrow() : partial;
    partial = in;
    if (stream.read(in) < 0) {
      throw new EOFException("the server closed the connection");
    }
    int end = in.position();
    int at = 0;
    while (at < end) {
      PeerRequest command = oldest;
      if (command == null) {
        throw new ProtocolException("a reply to no request: " + PeerProtocol.quote(in, at, end));
      }
      int replyEnd = command.read(in, at, end);
      if (replyEnd > end) {
        partial = target.buffers.keep(in, at, replyEnd - at);
        return;
      }
      at = replyEnd;
      finish(command);
    }
    partial = null;
    target.buffers.giveBack(in);
  }

  private void finish(PeerRequest command) throws ProtocolException {
    String error = command.error;
    if (command.equals(firstUnsent)) {
      // A reply can come before the request has all been sent: memcached refuses a large value so.
      throw new ProtocolException(requireNonNullElse(error, "a reply came before its request"));
    }
    if (error != null) {
      command.fail(target.name + " answered: " + error);
    }
    oldest = command.next;
    if (oldest == null) {
      newest = null;
    }
    command.finish();
  }

  /** The timer is not moved for each reply, so it is usually early. */
  private void onDeadline() {
    if (oldest == null || oldest.equals(firstUntimed)) {
      return;
    }
    if (oldest.deadlineNs > loop.nowNs()) {
      loop.schedule(deadline, oldest.deadlineNs);
    } else {
      long timeoutMs = NANOSECONDS.toMillis(target.timeoutNs);
      drop("no answer within " + timeoutMs + " ms from " + target.name);
    }
  }

  private void fail(Throwable cause) {
    drop(
        (stream != null ? "lost the connection to " : "cannot connect to ")
            + target.name
            + ": "
            + requireNonNullElse(cause.getMessage(), cause.toString()));
  }
}
