package io.batonkv.server.replication;

import io.batonkv.protocol.map.Member;
import java.util.List;

/**
 * What a primary asks of the control plane, for as long as the shard is at this revision.
 *
 * @param caughtUp copies, joining or suspect, that are now in sync
 * @param givenUp copies that commits can wait for no longer
 * @param handTo unless {@link Member#NONE}: the primary serves nothing, and this node should lead
 */
public record ShardReport(
    int shard, long revision, List<Long> caughtUp, List<Long> givenUp, long handTo) {
  static final ShardReport NOTHING = new ShardReport(0, 0, List.of(), List.of(), Member.NONE);
}
