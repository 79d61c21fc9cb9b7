package io.batonkv.transport.schedule;

import io.batonkv.transport.link.Loop;
import io.batonkv.transport.rpc.Channel;

/** Says when one link may post. An operation is a READ or a request. */
public interface Gate {
  /** Makes the gate of each new link. */
  interface Factory {
    /** {@code onOpen} is run, from the loop, when a gate that has said no is worth asking again. */
    Gate open(Loop loop, Channel channel, Runnable onOpen);
  }

  /** Whether an operation may be posted now. The backlog counts it and those behind it. */
  boolean admits(long nowNs, int backlog);

  /** An operation was posted: one that was admitted, or the next step of one that was. */
  void onPosted(long nowNs);

  /** An operation has completed, and whatever its caller did about that has been done. */
  void onDone();

  void close();
}
