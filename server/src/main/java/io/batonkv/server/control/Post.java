package io.batonkv.server.control;

import java.util.concurrent.CompletableFuture;

/** Carries control requests to other nodes. */
public interface Post {
  /** Completes on the loop, in bounded time. The node may be this one. */
  CompletableFuture<byte[]> call(long node, byte[] request);
}
