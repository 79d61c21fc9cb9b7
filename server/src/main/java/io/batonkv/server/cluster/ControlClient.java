package io.batonkv.server.cluster;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.batonkv.protocol.map.NodeAddresses;
import io.batonkv.transport.connect.Connection;
import io.batonkv.transport.connect.Connector;
import io.batonkv.transport.connect.DialException;
import io.batonkv.transport.connect.Dialer;
import io.batonkv.transport.link.AsyncSteps;
import io.batonkv.transport.link.Loop;
import io.batonkv.transport.rpc.Channel;
import io.batonkv.transport.rpc.PendingCalls;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Makes calls to one node over a control link, which it dials when it needs one. A reply is a byte,
 * 1 for success, and then the answer or the words of the failure.
 */
public final class ControlClient implements Channel.Handler {
  private final Loop loop;
  private final Connector connector;
  private final long timeoutNs;
  private final PendingCalls<Call> pending;
  private @Nullable Channel channel;
  private boolean dialling;
  private boolean closed;
  private long heard;

  /** Until {@link #redialAtNs}, calls fail at once with this. */
  private Throwable lastFailure = new IOException("not yet connected");

  private long redialAtNs = Long.MIN_VALUE;

  private static final class Call extends PendingCalls.Entry {
    final CompletableFuture<byte[]> reply = new CompletableFuture<>();
    final byte[] request;
    long heardBefore;

    Call(byte[] request) {
      this.request = request;
    }
  }

  /** For an operator's tool, or a node that is no member of the cluster that it calls. */
  public static ControlClient visiting(Loop loop, Dialer dialer, String address, Duration timeout) {
    Connector connector = dialer.to(NodeAddresses.parse(address), PeerIntent.VISITOR.encode());
    return new ControlClient(loop, connector, timeout.toNanos());
  }

  public ControlClient(Loop loop, Connector connector, long timeoutNs) {
    this.loop = loop;
    this.connector = connector;
    this.timeoutNs = timeoutNs;
    pending = new PendingCalls<>(loop, this::onDeadline);
  }

  /** Completes on the loop, within the time-out. The request is sent at most once. */
  public CompletableFuture<byte[]> call(byte[] request) {
    if (closed || (channel == null ? loop.nowNs() < redialAtNs : channel.isFull())) {
      return CompletableFuture.failedFuture(
          channel == null ? lastFailure : new IOException("the link is congested"));
    }
    Call call = new Call(request);
    call.heardBefore = heard;
    pending.add(call, loop.nowNs() + timeoutNs);
    if (channel != null) {
      send(channel, call);
    } else if (!dialling) {
      dialling = true;
      AsyncSteps.whenDone(connector.connect(), this::onConnected, this::onDialFailed);
    }
    return call.reply;
  }

  public boolean isLinked() {
    return channel != null;
  }

  public void close() {
    closed = true;
    drop(new IOException("the link was closed"));
  }

  @Override
  public boolean onFrame(long id, ByteBuffer buffer, int offset, int length)
      throws ProtocolException {
    if (length == 0) {
      throw new ProtocolException("an empty control reply");
    }
    heard++;
    Call call = pending.get(id);
    if (call != null) {
      pending.remove(call);
      byte[] body = new byte[length - 1];
      buffer.get(offset + 1, body);
      if (buffer.get(offset) == ControlServer.SUCCESS) {
        call.reply.complete(body);
      } else if (buffer.get(offset) == ControlServer.DENIED) {
        call.reply.completeExceptionally(
            new ControlServer.DeniedException(new String(body, UTF_8)));
      } else {
        call.reply.completeExceptionally(new IOException(new String(body, UTF_8)));
      }
    }
    return true;
  }

  @Override
  public void onWritable() {}

  @Override
  public void onClosed(IOException cause) {
    drop(cause);
  }

  private void onConnected(Connection connection) {
    dialling = false;
    if (closed) {
      connection.link().close();
      return;
    }
    Channel opened = Channel.calling(loop, connection.link(), this);
    channel = opened;
    pending.toList().forEach(call -> send(opened, call));
  }

  private void onDialFailed(Throwable cause) {
    dialling = false;
    // A refusal will not pass soon, and each one is a line in the peer's log.
    boolean refused = cause instanceof DialException e && !e.reason().mayPass();
    redialAtNs =
        loop.nowNs() + (refused ? timeoutNs : Math.min(timeoutNs / 20, MILLISECONDS.toNanos(200)));
    drop(cause);
  }

  private void onDeadline(Call call) {
    IOException late = new IOException("no answer within the time-out");
    if (channel != null && call.heardBefore == heard) {
      drop(late);
    }
    call.reply.completeExceptionally(late);
  }

  private void drop(Throwable cause) {
    lastFailure = cause;
    if (channel != null) {
      channel.close();
      channel = null;
    }
    List<Call> calls = pending.toList();
    calls.forEach(pending::remove);
    calls.forEach(call -> call.reply.completeExceptionally(cause));
  }

  private static void send(Channel channel, Call call) {
    int at = channel.frame(call.id(), call.request.length);
    channel.buffer().put(at, call.request);
  }
}
