package io.batonkv.protocol.map;

/**
 * A node that is meant to have a copy of a shard. Its state is advice for operators and for the
 * balancer, and may be seconds old. What is safe depends only on the shard's {@link VotingSet}.
 */
public record ShardCopy(long node, State state) {
  /** In the order of their codes. */
  public enum State {
    /** It keeps up with the primary. */
    IN_SYNC,
    /** It is new, away or behind, and is to catch up. */
    JOINING
  }
}
