package io.batonkv.server.replication;

import io.batonkv.protocol.wire.Shards;
import io.batonkv.transport.link.Deferred;
import io.batonkv.transport.link.Loop;
import java.util.BitSet;
import java.util.function.IntConsumer;

/** Runs an action at the end of the loop's pass, once for each shard that was added during it. */
final class DirtyShards {
  private final Loop loop;
  private final BitSet shards = new BitSet(Shards.COUNT);
  private final Deferred visit;

  DirtyShards(Loop loop, IntConsumer action, Runnable afterAll) {
    this.loop = loop;
    visit =
        new Deferred(
            () -> {
              for (int each = shards.nextSetBit(0); each >= 0; each = shards.nextSetBit(each + 1)) {
                shards.clear(each);
                action.accept(each);
              }
              afterAll.run();
            });
  }

  void add(int shard) {
    shards.set(shard);
    loop.defer(visit);
  }
}
