package io.batonkv.server.table;

import io.batonkv.protocol.region.ShardLayout;
import io.batonkv.protocol.wire.Shards;
import java.util.Arrays;

/**
 * For each of a {@link TableWalk}'s ranges, a time before which none of its entries expires.
 *
 * <p>The hints are the leaves of a binary tree in which a node holds the earlier of its children:
 * node 1 is the root, and the children of n are 2n and 2n + 1. So the earliest hint is always at
 * hand, and a search passes over any number of ranges in a few steps.
 */
final class ExpiryHints {
  static final long NEVER = Long.MAX_VALUE;

  private static final int RANGES_PER_SHARD = 64;
  static final int RANGES = Shards.COUNT * RANGES_PER_SHARD;

  private static final int ROOT = 1;

  /** Only the root, until an entry has an expiry. */
  private long[] nodes = {NEVER, NEVER};

  long earliestMs() {
    return nodes[ROOT];
  }

  void lower(long keyHash, long expiresAtMs) {
    if (nodes.length < 2 * RANGES) {
      nodes = new long[2 * RANGES];
      Arrays.fill(nodes, NEVER);
    }
    int part = (int) (ShardLayout.positionOf(keyHash) * RANGES_PER_SHARD / ShardLayout.POSITIONS);
    int leaf = RANGES + part * Shards.COUNT + Shards.of(keyHash);
    for (int node = leaf; node >= ROOT && expiresAtMs < nodes[node]; node /= 2) {
      nodes[node] = expiresAtMs;
    }
  }

  /** The range must have been due. */
  void set(int range, long expiresAtMs) {
    long earliestMs = expiresAtMs;
    for (int node = RANGES + range; node >= ROOT && earliestMs != nodes[node]; node /= 2) {
      nodes[node] = earliestMs;
      earliestMs = Math.min(earliestMs, nodes[node ^ 1]);
    }
  }

  /** The first range from {@code from} whose hint is due, or else {@link #RANGES}. */
  int nextDue(int from, long nowMs) {
    if (nodes.length < 2 * RANGES) {
      return RANGES;
    }
    int node = RANGES + from;
    while (nodes[node] > nowMs) {
      // Climb out of right children, and step to the subtree that starts where this one ends.
      while (node % 2 == 1) {
        node /= 2;
      }
      if (node < ROOT) {
        return RANGES;
      }
      node++;
    }
    while (node < RANGES) {
      node = nodes[2 * node] <= nowMs ? 2 * node : 2 * node + 1;
    }
    return node - RANGES;
  }
}
