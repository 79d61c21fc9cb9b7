package io.batonkv.server.cluster;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.Member;
import io.batonkv.protocol.map.VotingSet;

/**
 * Chooses each shard's next voting set: one copy more or fewer, a quorum one higher or lower, or
 * both. The set follows the copies that the {@link Balancer} wants. It takes effect only when the
 * primary accepts it, so a poor choice costs time and no data.
 */
final class QuorumPlanner {
  private final MapBuilder next;

  /** How many copies a shard could have at present. */
  private final long attainable;

  QuorumPlanner(MapBuilder next) {
    this.next = next;
    attainable =
        Math.min(
            next.base.replicas(), next.members.values().stream().filter(Member::isWilling).count());
  }

  void plan() {
    for (MapBuilder.Shard shard : next.shards) {
      VotingSet voting = shard.voting;
      shard.next = shard.primary() == Member.NONE ? voting : step(shard, voting);
      // A primary that still serves reads could not be replaced by one that did.
      if (voting.count(this::isAlive) < voting.quorum()
          || !voting.mayPromoteWith(this::isAlive, shard.suspects)) {
        shard.successor = Member.NONE;
      }
    }
  }

  private VotingSet step(MapBuilder.Shard shard, VotingSet voting) {
    int quorum = voting.quorum();
    int size = voting.nodes().size();
    int wanted = wantedQuorum(shard, voting);
    // No single step could be accepted here. The living are enough to promote, so they have every
    // write.
    int alive = voting.count(this::isAlive);
    if (alive >= voting.promotionQuorum() && alive + 1 < quorum) {
      return new VotingSet(voting.nodes().stream().filter(this::isAlive).toList(), alive);
    }
    for (long node : shard.copies.keySet()) {
      if (shard.isInSync(node) && !voting.has(node)) {
        VotingSet raised = voting.with(node, quorum + 1);
        return quorum < wantedQuorum(shard, raised) && isReady(shard, raised)
            ? raised
            : voting.with(node, quorum);
      }
    }
    for (long node : voting.nodes()) {
      if (!shard.copies.containsKey(node)
          && voting.count(shard.copies::containsKey) >= attainable) {
        VotingSet fewer = voting.without(node, Math.min(quorum, size - 1));
        if (isReady(shard, fewer)) {
          return fewer;
        }
      }
    }
    if (quorum != wanted) {
      VotingSet adjusted = new VotingSet(voting.nodes(), quorum + Integer.signum(wanted - quorum));
      return wanted < quorum || isReady(shard, adjusted) ? adjusted : voting;
    }
    // Where a write needs every copy, each of them has all. So the others can go on without
    // one that is down. They refuse writes, but can commit an epoch and an expiry, and so serve
    // reads.
    for (long node : voting.nodes()) {
      if (quorum == size && !isAlive(node)) {
        return voting.without(node, quorum - 1);
      }
    }
    return voting;
  }

  private int wantedQuorum(MapBuilder.Shard shard, VotingSet set) {
    // While a copy moves there are four, of which two may be in one zone. So a write needs three.
    int majority = Math.max(ShardRoles.majorityOf(next, set), set.count(this::isAlive) / 2 + 1);
    int most = next.base.minInSync() == ClusterMap.MAJORITY ? majority : 0;
    return Math.min(set.nodes().size(), Math.max(shard.minInSync, most));
  }

  /** Nobody says whether a copy that is no longer wanted is in sync, so it is taken to be. */
  private boolean isReady(MapBuilder.Shard shard, VotingSet set) {
    return set.count(node -> shard.copies.containsKey(node) ? shard.isInSync(node) : isAlive(node))
        >= set.quorum();
  }

  private boolean isAlive(long node) {
    return next.member(node).isAlive();
  }
}
