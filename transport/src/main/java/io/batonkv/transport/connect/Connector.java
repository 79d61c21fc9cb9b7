package io.batonkv.transport.connect;

import java.util.concurrent.CompletableFuture;

/** Makes links to one destination, for one loop. */
public interface Connector {
  /**
   * Completes within a bounded time, on the loop's thread; a failure is a {@link DialException}.
   * The caller may cancel it, and a link that comes after that is closed.
   */
  CompletableFuture<Connection> connect();

  /** As {@link #connect()}, on any rail of rdma and no other fabric. */
  default CompletableFuture<Connection> connectOnRdma() {
    return CompletableFuture.failedFuture(
        new DialException(DialException.Reason.FABRIC, "rdma is not in use on this host"));
  }

  /** As {@link #connect()}, on one of the {@link Connection#rails} and no other way. */
  default CompletableFuture<Connection> connect(int rail) {
    return CompletableFuture.failedFuture(
        new DialException(DialException.Reason.FABRIC, "there is no rail " + rail));
  }
}
