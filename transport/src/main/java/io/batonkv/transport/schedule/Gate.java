package io.batonkv.transport.schedule;

import io.batonkv.transport.link.Loop;
import io.batonkv.transport.rpc.Channel;
import org.jspecify.annotations.Nullable;

/** Says when one link may post on its connection, and whether it should send datagrams instead. */
public interface Gate {
  /** What an operation puts on the connection. */
  enum Post {
    READ,
    REQUEST
  }

  /** Makes the gate of each new link. */
  interface Factory {
    /** {@code onOpen} is run, from the loop, when the gate's answers may have changed. */
    Gate open(Loop loop, Channel channel, Runnable onOpen);
  }

  /** Whether an operation may be posted now. The backlog counts it and those behind it. */
  boolean admits(long nowNs, int backlog);

  /** An operation was posted: one that was admitted, or the next step of one that was. */
  void onPosted(Post post, long nowNs);

  /** A post has completed, and whatever its caller did about that has been done. */
  void onDone(Post post);

  /** Null if the link never sends datagrams. */
  default @Nullable DatagramPacer pacer() {
    return null;
  }

  void close();
}
