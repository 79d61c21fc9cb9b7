package io.batonkv.protocol.map;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Where one shard is. The epoch and the revision are versions of the map, so neither repeats.
 *
 * @param epoch when the primary was appointed
 * @param revision when anything here last changed. A primary's requests name it, so that one which
 *     arrives late has no effect.
 * @param primary {@link Member#NONE} while no copy can be trusted to serve
 * @param successor unless none, the primary is to stop serving and hand the shard to this node
 * @param minInSync the fewest copies in sync with which the shard takes writes
 */
public record Placement(
    long epoch,
    long revision,
    long primary,
    long successor,
    int minInSync,
    List<ShardCopy> copies) {
  public Placement {
    copies = List.copyOf(copies);
  }

  /** Null if the node has no copy. */
  public ShardCopy.@Nullable State stateOf(long node) {
    for (ShardCopy copy : copies) {
      if (copy.node() == node) {
        return copy.state();
      }
    }
    return null;
  }

  public boolean hasTooFewCopies() {
    return nodes(ShardCopy.State.IN_SYNC).size() < minInSync;
  }

  public List<Long> nodes(ShardCopy.State state) {
    return copies.stream().filter(copy -> copy.state() == state).map(ShardCopy::node).toList();
  }
}
