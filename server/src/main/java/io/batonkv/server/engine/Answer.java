package io.batonkv.server.engine;

import io.batonkv.protocol.wire.Status;

/** Takes the one answer to a step of a transaction. */
@FunctionalInterface
public interface Answer {
  Answer IGNORED = (status, number) -> {};

  void accept(Status status, long number);
}
