package io.batonkv.loadgen.load;

/**
 * A driver's clients as a {@link Pacing} sees them: numbered from 0, each with a free slot for
 * every operation that it may still start.
 */
interface PacedClients {
  int count();

  int freeSlots(int client);

  /**
   * Starts the workload's next operation, which never finishes before this returns.
   *
   * @param dueNs when its latency starts to count
   */
  void startNext(int client, long dueNs);
}
