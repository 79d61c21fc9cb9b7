package io.batonkv.server.replication;

import io.batonkv.protocol.map.Member;
import java.util.List;

/**
 * What a primary asks of the control plane, for as long as the shard is at this revision.
 *
 * @param caughtUp copies, joining or suspect, that now have all that is committed on their disks
 * @param behind copies that the map calls in sync, and that are not
 * @param acceptsNext the shard's next voting set may take effect
 * @param handTo unless {@link Member#NONE}: the primary serves nothing, and this node should lead
 */
public record ShardReport(
    int shard,
    long revision,
    List<Long> caughtUp,
    List<Long> behind,
    boolean acceptsNext,
    long handTo) {
  static final ShardReport NOTHING =
      new ShardReport(0, 0, List.of(), List.of(), false, Member.NONE);
}
