package io.batonkv.loadgen.model;

/**
 * The hardware that a model stands for.
 *
 * @param nic at both ends of every link
 * @param nodeCpuNs what a node's processor takes for each message, and again for each request; or
 *     {@link #UNLIMITED_CPU}
 */
public record ModelSettings(NicProfile nic, long nodeCpuNs) {
  public static final long UNLIMITED_CPU = 0;

  public ModelSettings(NicProfile nic) {
    this(nic, UNLIMITED_CPU);
  }
}
