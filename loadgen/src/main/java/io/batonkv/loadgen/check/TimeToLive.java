package io.batonkv.loadgen.check;

/**
 * How long a write asks its entry to last.
 *
 * @param toleranceNs how much sooner or later it may expire by the check's clock, since the cluster
 *     keeps a time of its own
 */
public record TimeToLive(long ns, long toleranceNs) {}
