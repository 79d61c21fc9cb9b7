package io.batonkv.server.serve;

import io.batonkv.protocol.wire.Request;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.server.engine.Store;
import io.batonkv.server.engine.Table;
import io.batonkv.server.engine.WorkerState;
import io.batonkv.transport.rpc.Channel;
import java.nio.ByteBuffer;

/** Gathers the keys of requests that have arrived together, so that the store can fetch ahead. */
final class PrefetchBatch implements Channel.Preview {
  private final Store store;
  private final int worker;
  private final int workers;
  private final long[] keyHashes = new long[Table.MAX_PREFETCH];
  private int count;

  PrefetchBatch(Store store, int workers) {
    this.store = store;
    this.workers = workers;
    worker = store.worker();
  }

  @Override
  public boolean add(ByteBuffer buffer, int offset, int length) {
    long keyHash = Request.peekKeyHash(buffer, offset, length);
    if (workers == 1 || WorkerState.ownerOf(Shards.of(keyHash), workers) == worker) {
      keyHashes[count++] = keyHash;
    }
    return count < keyHashes.length;
  }

  @Override
  public void end() {
    store.prefetch(keyHashes, count);
    count = 0;
  }
}
