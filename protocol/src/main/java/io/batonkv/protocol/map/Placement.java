package io.batonkv.protocol.map;

import java.util.List;
import java.util.function.LongPredicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Where one shard is. The epoch and the revision are versions of the map, so neither repeats.
 *
 * @param epoch when the primary was appointed
 * @param revision when anything here last changed. A primary's requests name it, so that one which
 *     arrives late has no effect.
 * @param primary {@link Member#NONE} while too few voting copies are up to promote one
 * @param successor unless none, the primary is to stop serving and hand the shard to this node
 * @param minInSync the smallest quorum with which the shard takes writes
 * @param copies where the shard is meant to be. The voting set follows, a step at a time.
 * @param next the voting set after the next step, once the primary accepts it; or else the same
 * @param suspects voting copies that may have lost what they acknowledged, until they catch up
 */
public record Placement(
    long epoch,
    long revision,
    long primary,
    long successor,
    int minInSync,
    List<ShardCopy> copies,
    VotingSet voting,
    VotingSet next,
    List<Long> suspects) {
  public Placement {
    copies = List.copyOf(copies);
    suspects = List.copyOf(suspects);
  }

  /** A shard at rest, all of whose copies vote. */
  public Placement(
      long epoch,
      long revision,
      long primary,
      long successor,
      int minInSync,
      List<ShardCopy> copies) {
    this(
        epoch,
        revision,
        primary,
        successor,
        minInSync,
        copies,
        allOf(copies, minInSync),
        allOf(copies, minInSync),
        List.of());
  }

  /** Null if the node is not meant to have a copy. */
  public ShardCopy.@Nullable State stateOf(long node) {
    for (ShardCopy copy : copies) {
      if (copy.node() == node) {
        return copy.state();
      }
    }
    return null;
  }

  public List<Long> nodes(ShardCopy.State state) {
    return copies.stream().filter(copy -> copy.state() == state).map(ShardCopy::node).toList();
  }

  /** A copy that is no longer wanted is kept for as long as it votes. */
  public boolean isHeldBy(long node) {
    return stateOf(node) != null || voting.has(node);
  }

  public List<Long> holders() {
    return Stream.concat(copies.stream().map(ShardCopy::node), voting.nodes().stream())
        .distinct()
        .toList();
  }

  public boolean isToCatchUp(long node) {
    return stateOf(node) == ShardCopy.State.JOINING || suspects.contains(node);
  }

  public boolean isServed() {
    return stateOf(primary) == ShardCopy.State.IN_SYNC;
  }

  public boolean isChanging() {
    return !next.equals(voting);
  }

  /** Whether a primary that has heard from these nodes has heard enough. */
  public boolean mayPromoteWith(LongPredicate heard) {
    return voting.mayPromoteWith(heard, suspects);
  }

  /** Counts the copies that are in sync and vote. */
  public int votesInSync() {
    return voting.count(node -> stateOf(node) == ShardCopy.State.IN_SYNC);
  }

  public boolean hasTooFewCopies() {
    return voting.quorum() < minInSync || voting.count(node -> !isToCatchUp(node)) < minInSync;
  }

  private static VotingSet allOf(List<ShardCopy> copies, int minInSync) {
    return new VotingSet(
        copies.stream().map(ShardCopy::node).toList(),
        Math.max(1, Math.min(minInSync, copies.size())));
  }
}
