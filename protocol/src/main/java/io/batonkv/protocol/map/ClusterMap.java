package io.batonkv.protocol.map;

import io.batonkv.protocol.access.Users;
import io.batonkv.protocol.wire.Shards;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One version of the map. {@link MapFormat} gives its bytes.
 *
 * @param id the cluster's; never zero
 * @param generation zero, or the version with which an operator last replaced voters that were gone
 *     for good
 * @param versionFloor a node that has this map gives entries only higher versions
 * @param replicas the most copies that a shard keeps
 * @param minInSync every shard's {@link Placement#minInSync}, or {@link #MAJORITY}
 * @param shards all {@link Shards#COUNT} of them
 * @param users none in a map that has come to a client
 */
public record ClusterMap(
    long id,
    long version,
    long generation,
    long versionFloor,
    int replicas,
    int minInSync,
    List<Member> members,
    List<Placement> shards,
    Users users) {
  public static final int MAX_MEMBERS = 256;
  public static final int MAX_REPLICAS = 7;

  /** The version, and every shard's epoch, for as long as the founder is alone. */
  public static final long FIRST_VERSION = 1;

  /**
   * A shard takes writes with most of its copies. A copy counts from when it is first in sync, so
   * that a cluster can grow without a pause, until an operator shrinks the cluster.
   */
  public static final int MAJORITY = 0;

  public ClusterMap {
    members = List.copyOf(members);
    shards = List.copyOf(shards);
  }

  /** One with no users. */
  public ClusterMap(
      long id,
      long version,
      long generation,
      long versionFloor,
      int replicas,
      int minInSync,
      List<Member> members,
      List<Placement> shards) {
    this(id, version, generation, versionFloor, replicas, minInSync, members, shards, Users.NONE);
  }

  /** The first map of a cluster that will grow as other nodes come. */
  public static ClusterMap ofOne(long id, Member founder, int replicas, int minInSync) {
    return ofOne(id, founder, replicas, minInSync, 1);
  }

  /** The first map of a cluster that takes writes as if it already had {@code size} members. */
  public static ClusterMap ofOne(long id, Member founder, int replicas, int minInSync, int size) {
    List<ShardCopy> copies = List.of(new ShardCopy(founder.id(), ShardCopy.State.IN_SYNC));
    int needed = minInSync == MAJORITY ? majority(replicas, size) : minInSync;
    Placement all =
        new Placement(FIRST_VERSION, FIRST_VERSION, founder.id(), Member.NONE, needed, copies);
    return new ClusterMap(
        id,
        FIRST_VERSION,
        0,
        0,
        replicas,
        minInSync,
        List.of(founder),
        Collections.nCopies(Shards.COUNT, all));
  }

  /** Most of the copies that a shard has when it is spread over so many nodes. */
  public static int majority(int replicas, long nodes) {
    return (int) Math.min(replicas, nodes) / 2 + 1;
  }

  public ClusterMap withReplicas(int replicas) {
    return new ClusterMap(
        id, version, generation, versionFloor, replicas, minInSync, members, shards, users);
  }

  public ClusterMap withUsers(Users users) {
    return new ClusterMap(
        id, version, generation, versionFloor, replicas, minInSync, members, shards, users);
  }

  public @Nullable Member member(long id) {
    for (Member member : members) {
      if (member.id() == id) {
        return member;
      }
    }
    return null;
  }
}
