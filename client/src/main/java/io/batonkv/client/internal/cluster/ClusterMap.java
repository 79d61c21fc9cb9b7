package io.batonkv.client.internal.cluster;

import io.batonkv.client.internal.wire.Shards;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One version of the map. {@link MapFormat} gives its bytes.
 *
 * @param id the cluster's; never zero
 * @param generation zero, or the version with which an operator last replaced voters that were gone
 *     for good
 * @param replicas the most copies that a shard keeps
 * @param minInSync the fewest copies with which it takes writes
 * @param shards all {@link Shards#COUNT} of them
 */
public record ClusterMap(
    long id,
    long version,
    long generation,
    int replicas,
    int minInSync,
    List<Member> members,
    List<Placement> shards) {
  public static final int MAX_MEMBERS = 256;

  /** The version, and every shard's epoch, for as long as the founder is alone. */
  public static final long FIRST_VERSION = 1;

  public ClusterMap {
    members = List.copyOf(members);
    shards = List.copyOf(shards);
  }

  public static ClusterMap ofOne(long id, Member founder, int replicas, int minInSync) {
    List<Copy> copies = List.of(new Copy(founder.id(), Copy.State.IN_SYNC));
    Placement all = new Placement(FIRST_VERSION, FIRST_VERSION, founder.id(), Member.NONE, copies);
    return new ClusterMap(
        id,
        FIRST_VERSION,
        0,
        replicas,
        minInSync,
        List.of(founder),
        Collections.nCopies(Shards.COUNT, all));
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
