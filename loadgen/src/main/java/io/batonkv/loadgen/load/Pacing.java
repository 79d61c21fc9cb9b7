package io.batonkv.loadgen.load;

/** Decides when each client starts its next operation. */
interface Pacing {
  void start();

  /** The client has room for one more operation. */
  void onFinished(int client, boolean failed, long nowNs);

  /** No operation is started after this. */
  void stop(long nowNs);
}
