package io.batonkv.loadgen.model;

/**
 * The hardware that a model stands for.
 *
 * @param nic at both ends of every link
 * @param nodeCpuNs what a worker takes for each message, and again for each request; or {@link
 *     #UNLIMITED_CPU}
 * @param rails the NICs of each node and of each client's host, joined like to like
 * @param workers of each node
 * @param rpcCost what a small request and its reply take of a NIC's time, in READs
 */
public record ModelSettings(
    NicProfile nic,
    long nodeCpuNs,
    int rails,
    int workers,
    double rpcCost,
    int clientsPerHost,
    Noise noise) {
  public static final long UNLIMITED_CPU = 0;
  public static final double DEFAULT_RPC_COST = 2;

  /**
   * What goes wrong at random.
   *
   * @param loss the share of datagrams that the wire drops
   * @param jitterNs the mean of what each crossing of the wire takes beyond its latency
   * @param pauseGapNs the mean time from one of a thread's pauses to its next
   */
  public record Noise(
      double loss, long jitterNs, long clientPauseNs, long workerPauseNs, long pauseGapNs) {
    public static final Noise DEFAULT = new Noise(0.0001, 100, 0, 0, 100_000_000);
  }

  public ModelSettings(NicProfile nic) {
    this(nic, UNLIMITED_CPU, 1);
  }

  public ModelSettings(NicProfile nic, long nodeCpuNs, int rails) {
    this(nic, nodeCpuNs, rails, 1, DEFAULT_RPC_COST, 1, Noise.DEFAULT);
  }

  /** The same, on NICs that never miss. */
  public ModelSettings stateless() {
    return new ModelSettings(
        nic.stateless(), nodeCpuNs, rails, workers, rpcCost, clientsPerHost, noise);
  }
}
