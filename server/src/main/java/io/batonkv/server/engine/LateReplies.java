package io.batonkv.server.engine;

import io.batonkv.protocol.wire.Status;

/** Takes replies that were postponed. */
public interface LateReplies {
  /** Never called from within the {@link Store#execute} that postponed it. */
  void replyLater(long ticket, Status status, long number);
}
