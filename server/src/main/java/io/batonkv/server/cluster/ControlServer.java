package io.batonkv.server.cluster;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.batonkv.transport.link.AsyncSteps;
import io.batonkv.transport.link.Deferred;
import io.batonkv.transport.link.Link;
import io.batonkv.transport.link.Loop;
import io.batonkv.transport.rpc.Channel;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Answers the calls of a {@link ControlClient}, on one link for as long as it lasts. */
public final class ControlServer implements Channel.Handler {
  static final byte SUCCESS = 1;
  static final byte DENIED = 2;

  private static final Logger LOG = LoggerFactory.getLogger(ControlServer.class);
  private static final byte FAILURE = 0;
  private static final int MAX_UNANSWERED = 256;

  /** Is given each request on the loop, and may answer from any thread. */
  public interface Handler {
    CompletableFuture<byte[]> handle(ByteBuffer request) throws ProtocolException;
  }

  /** A failure that no other node, and no later try, would mend. */
  public static final class DeniedException extends IOException {
    private static final long serialVersionUID = 1;

    DeniedException(String message) {
      super(message);
    }
  }

  private final Loop loop;
  private final Executor executor;
  private final Handler handler;
  private final String peer;
  private final Channel channel;
  private final Deferred resume = new Deferred(this::resumeNow);
  private int unanswered;
  private boolean closed;

  private ControlServer(Loop loop, Executor executor, Link link, Handler handler) {
    this.loop = loop;
    this.executor = executor;
    this.handler = handler;
    peer = link.peer();
    channel = Channel.serving(loop, link, this);
  }

  /** The executor runs a task on the loop. */
  public static void serve(Loop loop, Executor executor, Link link, Handler handler) {
    ControlServer unused = new ControlServer(loop, executor, link, handler);
  }

  @Override
  public boolean onFrame(long id, ByteBuffer buffer, int offset, int length)
      throws ProtocolException {
    if (channel.isFull() || unanswered == MAX_UNANSWERED) {
      return false;
    }
    byte[] request = new byte[length];
    buffer.get(offset, request);
    CompletableFuture<byte[]> answer =
        handler.handle(ByteBuffer.wrap(request).order(LITTLE_ENDIAN));
    unanswered++;
    AsyncSteps.whenDone(
        answer,
        bytes -> executor.execute(() -> reply(id, SUCCESS, bytes)),
        failure -> {
          byte[] words = String.valueOf(failure.getMessage()).getBytes(UTF_8);
          byte outcome = failure instanceof DeniedException ? DENIED : FAILURE;
          executor.execute(() -> reply(id, outcome, words));
        });
    return true;
  }

  @Override
  public void onWritable() {
    loop.defer(resume);
  }

  @Override
  public void onClosed(IOException cause) {
    closed = true;
    if (cause instanceof ProtocolException) {
      LOG.warn("closed the link from {}: it sent {}", peer, cause.getMessage());
    }
  }

  private void reply(long id, byte outcome, byte[] body) {
    unanswered--;
    if (!closed) {
      int at = channel.frame(id, 1 + body.length);
      channel.buffer().put(at, outcome).put(at + 1, body);
      onWritable();
    }
  }

  private void resumeNow() {
    channel.resume();
  }
}
