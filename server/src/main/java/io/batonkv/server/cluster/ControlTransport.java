package io.batonkv.server.cluster;

import java.util.concurrent.CompletableFuture;

/** Carries control requests to other nodes. */
public interface ControlTransport {
  /** Completes on the loop, in bounded time. The node may be this one. */
  CompletableFuture<byte[]> call(long node, byte[] request);
}
