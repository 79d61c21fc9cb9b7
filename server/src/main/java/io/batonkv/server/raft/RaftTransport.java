package io.batonkv.server.raft;

import java.util.concurrent.CompletableFuture;

/** Carries a register's messages, of up to 4 MiB, to the register of another node. */
public interface RaftTransport {
  /**
   * Callable from any thread. Always completes within about a second, exceptionally with an {@link
   * java.io.IOException}. A message may be lost, delayed or duplicated, but never altered.
   */
  CompletableFuture<byte[]> call(long node, byte[] request);
}
