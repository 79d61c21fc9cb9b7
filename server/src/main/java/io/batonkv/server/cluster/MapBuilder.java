package io.batonkv.server.cluster;

import static java.util.Objects.requireNonNull;

import io.batonkv.protocol.access.Users;
import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.Member;
import io.batonkv.protocol.map.Placement;
import io.batonkv.protocol.map.ShardCopy;
import io.batonkv.protocol.map.VotingSet;
import io.batonkv.protocol.wire.Shards;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.LongPredicate;

/** A map that is being changed. It gives each shard that differs its new epoch and revision. */
final class MapBuilder {
  /** One shard's placement. */
  static final class Shard {
    final Map<Long, ShardCopy.State> copies = new LinkedHashMap<>();
    long successor;
    int minInSync;
    VotingSet voting;
    VotingSet next;
    final List<Long> suspects;
    private long primary;
    private boolean appointed;
    private boolean touched;

    Shard(Placement placement) {
      primary = placement.primary();
      successor = placement.successor();
      minInSync = placement.minInSync();
      voting = placement.voting();
      next = placement.next();
      suspects = new ArrayList<>(placement.suspects());
      placement.copies().forEach(copy -> copies.put(copy.node(), copy.state()));
    }

    long primary() {
      return primary;
    }

    /** Begins an epoch, even for the same node. The last primary must have stopped serving. */
    void appoint(long node) {
      assert node == Member.NONE || voting.has(node) : "a primary that does not vote";

      primary = node;
      successor = Member.NONE;
      next = voting;
      appointed = true;
      if (node != Member.NONE) {
        copies.putIfAbsent(node, ShardCopy.State.JOINING);
      }
    }

    void setVoting(VotingSet set) {
      voting = set;
      next = set;
      suspects.retainAll(set.nodes());
    }

    /** Voids the primary's reports so far, though nothing else may differ. */
    void touch() {
      touched = true;
    }

    List<Long> nodes(ShardCopy.State state) {
      List<Long> nodes = new ArrayList<>(copies.size());
      for (Map.Entry<Long, ShardCopy.State> copy : copies.entrySet()) {
        if (copy.getValue() == state) {
          nodes.add(copy.getKey());
        }
      }
      return nodes;
    }

    int count(LongPredicate which) {
      int count = 0;
      for (long node : copies.keySet()) {
        count += which.test(node) ? 1 : 0;
      }
      return count;
    }

    boolean isInSync(long node) {
      return copies.get(node) == ShardCopy.State.IN_SYNC;
    }
  }

  final ClusterMap base;
  final Map<Long, Member> members = new LinkedHashMap<>();
  final List<Shard> shards = new ArrayList<>();

  Users users;

  /** The highest version that a node has reported. */
  long lastVersion;

  MapBuilder(ClusterMap base) {
    this.base = base;
    users = base.users();

    base.members().forEach(this::put);
    base.shards().forEach(placement -> shards.add(new Shard(placement)));
  }

  Member member(long id) {
    return requireNonNull(members.get(id));
  }

  void put(Member member) {
    members.put(member.id(), member);
  }

  List<Shard> shardsOn(long node) {
    return shards.stream()
        .filter(shard -> shard.copies.containsKey(node) || shard.voting.has(node))
        .toList();
  }

  /** How many shards each member leads, or is about to. */
  NodeCounts primaries() {
    NodeCounts loads = new NodeCounts();
    shards.forEach(
        shard -> loads.add(shard.successor != Member.NONE ? shard.successor : shard.primary, 1));
    return loads;
  }

  /** The base itself if nothing has changed. */
  ClusterMap build() {
    ClusterMap next = build(base.version() + 1, base.generation());
    return next.members().equals(base.members())
            && next.shards().equals(base.shards())
            && users.equals(base.users())
            && next.versionFloor() == base.versionFloor()
        ? base
        : next;
  }

  ClusterMap build(long version, long generation) {
    List<Placement> placements = new ArrayList<>();
    for (int i = 0; i < Shards.COUNT; i++) {
      Shard shard = shards.get(i);
      Placement old = base.shards().get(i);
      List<ShardCopy> copies = new ArrayList<>();
      shard.copies.forEach((node, state) -> copies.add(new ShardCopy(node, state)));
      boolean same =
          !shard.appointed
              && !shard.touched
              && shard.successor == old.successor()
              && shard.minInSync == old.minInSync()
              && copies.equals(old.copies())
              && shard.voting.equals(old.voting())
              && shard.next.equals(old.next())
              && shard.suspects.equals(old.suspects());
      long epoch = shard.appointed ? version : old.epoch();
      placements.add(
          same
              ? old
              : new Placement(
                  epoch,
                  version,
                  shard.primary,
                  shard.successor,
                  shard.minInSync,
                  copies,
                  shard.voting,
                  shard.next,
                  shard.suspects));
    }
    return new ClusterMap(
        base.id(),
        version,
        generation,
        VersionFloor.after(
            base, generation, lastVersion, shards.stream().anyMatch(shard -> shard.appointed)),
        base.replicas(),
        base.minInSync(),
        List.copyOf(members.values()),
        placements,
        users);
  }
}
