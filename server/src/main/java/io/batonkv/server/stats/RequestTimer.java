package io.batonkv.server.stats;

import io.batonkv.protocol.wire.Operation;

/**
 * What a {@link RequestMeter} must know of a request until it is answered. It is reused. A write in
 * the pipeline is its own timer, which spares it a cache miss at each stage.
 */
public class RequestTimer {
  Operation operation = Operation.GET;
  String client = "";
  long arrivedNs;

  /** When this node's log had it, or zero. */
  long loggedNs;

  /** How many requests it stands for in the histogram, or zero if it is no sample. */
  int weight;

  /** This node's log has the write. What is left is the wait for other copies. */
  public final void onLogged(long nowNs) {
    loggedNs = nowNs;
  }
}
