package io.batonkv.loadgen.model;

/**
 * The hardware that a model stands for.
 *
 * @param nic at both ends of every link
 * @param nodeCpuNs what a node's processor takes for each message, and again for each request; or
 *     {@link #UNLIMITED_CPU}
 * @param rails the NICs of each node and of each client, joined like to like
 */
public record ModelSettings(NicProfile nic, long nodeCpuNs, int rails) {
  public static final long UNLIMITED_CPU = 0;

  public ModelSettings(NicProfile nic) {
    this(nic, UNLIMITED_CPU);
  }

  public ModelSettings(NicProfile nic, long nodeCpuNs) {
    this(nic, nodeCpuNs, 1);
  }
}
