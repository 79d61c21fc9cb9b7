package io.batonkv.server.engine;

/**
 * Why a node refuses writes that need room.
 *
 * @param reason for an operator, with the numbers and the cure
 */
public record Refusal(Cause cause, String reason) {
  /** What has no room. */
  public enum Cause {
    /** The data is at {@code --max-data}. */
    STORE,
    DISK,
    /** The store or the disk of another node, which holds a copy of the key's shard. */
    COPY
  }
}
