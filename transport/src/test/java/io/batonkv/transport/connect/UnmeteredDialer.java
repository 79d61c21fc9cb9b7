package io.batonkv.transport.connect;

import io.batonkv.transport.link.Endpoints;
import io.batonkv.transport.link.LoopThread;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.OptionalInt;
import java.util.concurrent.CompletableFuture;

/**
 * Dials on tcp for a thread that stands for thousands of processes. Each dial opens its socket at
 * once, where a {@link Dialer} would make most wait, and start a thread to look up each address.
 */
public final class UnmeteredDialer implements AutoCloseable {
  private final LoopThread thread;
  private final Credentials credentials;
  private final Duration timeout;
  private final TcpDialer tcp;

  public UnmeteredDialer(LoopThread thread, Credentials credentials, Duration timeout) {
    this.thread = thread;
    this.credentials = credentials;
    this.timeout = timeout;
    tcp = new TcpDialer(thread);
  }

  /** As {@link Connector#connect}. The address is numeric. */
  public CompletableFuture<Connection> dial(InetSocketAddress node) {
    String name = Endpoints.describe(node);
    FabricOptions options = new FabricOptions(List.of(tcp), OptionalInt.empty());
    try {
      return new ClientHandshake(thread, credentials, new byte[0], name, options)
          .run(Endpoints.resolve(node).get(0), thread.loop().nowNs() + timeout.toNanos())
          .exceptionallyCompose(failure -> failed(name, failure));
    } catch (IOException e) {
      return failed(name, e);
    }
  }

  @Override
  public void close() {
    tcp.close();
  }

  private static CompletableFuture<Connection> failed(String name, Throwable cause) {
    return CompletableFuture.failedFuture(
        new DialException(
            DialException.Reason.UNREACHABLE,
            "cannot connect to " + name + ": " + DialException.describe(cause)));
  }
}
