package io.batonkv.loadgen.load;

/** Decides when each client starts its next operation. */
interface Pacing {
  void start();

  /** One of the client's operations has ended, so it may start another. */
  void onFinished(int client, boolean failed, long nowNs);

  /** No operation is started after this. */
  void stop(long nowNs);
}
