package io.batonkv.loadgen.load;

/** A driver's links as pacing sees them: numbered from 0, each with room for so many operations. */
interface PacedClients {
  int count();

  int room(int client);

  /**
   * Starts the workload's next operation, which never finishes before this returns.
   *
   * @param dueNs when its latency starts to count
   */
  void startNext(int client, long dueNs);
}
