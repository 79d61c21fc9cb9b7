package io.batonkv.transport.tls;

import io.batonkv.transport.link.AsyncSteps;
import io.batonkv.transport.link.LoopThread;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.SocketChannel;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import javax.net.ssl.SSLEngine;

/** Either end of one TLS handshake. Its owner ends it early by closing the socket. */
public final class TlsHandshake {
  // Two pools, so that a storm of clients at a node does not hold up that node's own dials.
  private static final HandshakePool ACCEPTING = pool("baton-tls-accept");
  private static final HandshakePool DIALLING = pool("baton-tls-dial");

  private static final int FLIGHT_BYTES = 2 << 10;

  private final LoopThread thread;
  private final SocketChannel socket;
  private final HandshakePool pool;
  private final CompletableFuture<TlsStream> result = new CompletableFuture<>();
  private int steps;

  private TlsHandshake(LoopThread thread, SocketChannel socket, HandshakePool pool) {
    this.thread = thread;
    this.socket = socket;
    this.pool = pool;
  }

  /** Completes on the thread, with a stream that is registered there. */
  public static CompletableFuture<TlsStream> accept(
      LoopThread thread, SocketChannel socket, Supplier<SSLEngine> engines) {
    return new TlsHandshake(thread, socket, ACCEPTING).start(engines);
  }

  /** As {@link #accept}. */
  public static CompletableFuture<TlsStream> dial(
      LoopThread thread, SocketChannel socket, Supplier<SSLEngine> engines) {
    return new TlsHandshake(thread, socket, DIALLING).start(engines);
  }

  /** A task that fails leaves its exception for the engine's next call. */
  public static void runTasks(SSLEngine engine) {
    for (Runnable task; (task = engine.getDelegatedTask()) != null; ) {
      task.run();
    }
  }

  private CompletableFuture<TlsStream> start(Supplier<SSLEngine> engines) {
    offLoop(
        () -> {
          SSLEngine engine = engines.get();
          engine.beginHandshake();
          return engine;
        },
        engine -> {
          TlsStream stream = new TlsStream(thread.loop(), socket, engine);
          stream.register(thread, (readable, writable) -> advance(stream, engine));
          advance(stream, engine);
        });
    return result;
  }

  private void advance(TlsStream stream, SSLEngine engine) {
    try {
      while (step(stream, engine)) {}
    } catch (IOException | RuntimeException e) {
      sendAlert(stream, e);
      stream.close();
      result.completeExceptionally(e);
    }
  }

  /** Returns false when there is nothing more to do for now. */
  private boolean step(TlsStream stream, SSLEngine engine) throws IOException {
    switch (engine.getHandshakeStatus()) {
      case NEED_WRAP -> {
        stream.seal(ByteBuffer.allocate(0));
        return true;
      }
      case NEED_TASK -> {
        stream.watch(false, false);
        offLoop(
            () -> {
              runTasks(engine);
              return engine;
            },
            same -> advance(stream, engine));
      }
      case NEED_UNWRAP, NEED_UNWRAP_AGAIN -> {
        stream.send();
        if (stream.open(ByteBuffer.allocate(0)) || stream.receive(FLIGHT_BYTES)) {
          return true;
        } else if (stream.hasInputEnded()) {
          throw hungUp();
        }
        stream.watch(true, false);
      }
      case FINISHED, NOT_HANDSHAKING -> {
        if (engine.isInboundDone() || engine.isOutboundDone()) {
          throw hungUp();
        }
        stream.send();
        stream.watch(false, false);
        result.complete(stream);
      }
    }
    return false;
  }

  private void offLoop(Callable<SSLEngine> work, AsyncSteps.Step<SSLEngine> next) {
    CompletableFuture<SSLEngine> done = new CompletableFuture<>();
    AsyncSteps.then(done, result, next);
    pool.execute(
        steps++,
        () -> {
          try {
            if (!socket.isOpen()) {
              throw new ClosedChannelException();
            }
            SSLEngine engine = work.call();
            thread.execute(() -> done.complete(engine));
          } catch (Throwable e) {
            thread.execute(() -> done.completeExceptionally(e));
          }
        });
  }

  /** So that the peer can name the cause too. */
  private static void sendAlert(TlsStream stream, Exception cause) {
    try {
      stream.seal(ByteBuffer.allocate(0));
      stream.send();
    } catch (IOException | RuntimeException e) {
      cause.addSuppressed(new IOException("the peer was not told why: " + e.getMessage()));
    }
  }

  private static EOFException hungUp() {
    return new EOFException("the peer closed the connection during the TLS handshake");
  }

  private static HandshakePool pool(String name) {
    return new HandshakePool(name, Math.max(2, Runtime.getRuntime().availableProcessors() / 2));
  }
}
