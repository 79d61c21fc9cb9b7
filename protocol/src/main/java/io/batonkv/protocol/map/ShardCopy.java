package io.batonkv.protocol.map;

/** One node's copy of a shard. */
public record ShardCopy(long node, State state) {
  /** In the order of their codes. */
  public enum State {
    /** It has every write that was acknowledged. */
    IN_SYNC,
    /** It was in sync, and may then have lost the tail of its log. */
    SUSPECT,
    /** It is to catch up. */
    JOINING
  }
}
