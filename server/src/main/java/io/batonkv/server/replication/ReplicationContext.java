package io.batonkv.server.replication;

import io.batonkv.server.engine.Replica;
import io.batonkv.transport.link.Loop;
import java.util.function.IntConsumer;

/**
 * What the parts of one worker's replication share.
 *
 * @param markDirty has a shard's {@link PrimaryRole} updated at the end of the pass
 */
record ReplicationContext(
    Loop loop,
    Replica replica,
    ReplicationSettings settings,
    LogIndex logIndex,
    IntConsumer markDirty) {}
