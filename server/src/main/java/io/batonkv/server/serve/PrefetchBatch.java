package io.batonkv.server.serve;

import io.batonkv.protocol.wire.Request;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.server.engine.Store;
import io.batonkv.server.engine.WorkerState;
import io.batonkv.server.table.Table;
import io.batonkv.transport.rpc.BufferQuota;
import io.batonkv.transport.rpc.Channel;
import java.nio.ByteBuffer;

/**
 * Hashes the keys of requests that have arrived together, so that the store can fetch ahead, and
 * keeps the hashes for when the requests are delivered.
 */
final class PrefetchBatch implements Channel.Preview {
  static final int MAX_KEYS = Table.MAX_PREFETCH;

  private final Store store;
  private final int worker;
  private final int workers;
  private final int[] offsets = new int[MAX_KEYS];
  private final long[] keyHashes = new long[MAX_KEYS];

  /** Those of the hashes that are this worker's. */
  private final long[] ownHashes = new long[MAX_KEYS];

  private int count;
  private int ownCount;
  private int next;

  PrefetchBatch(Store store, int workers) {
    this.store = store;
    this.workers = workers;
    worker = store.worker();
  }

  @Override
  public boolean add(ByteBuffer buffer, int offset, int length) {
    // The channel gathers a large request in a buffer of its own, and then shows it to nobody.
    if (length > BufferQuota.SMALL_BODY_BYTES) {
      return false;
    }
    long keyHash = Request.peekKeyHash(buffer, offset, length);
    offsets[count] = offset;
    keyHashes[count++] = keyHash;
    if (workers == 1 || WorkerState.ownerOf(Shards.of(keyHash), workers) == worker) {
      ownHashes[ownCount++] = keyHash;
    }
    return count < keyHashes.length;
  }

  @Override
  public void end() {
    // A single lookup has no other whose cache misses it could overlap.
    if (ownCount > 1) {
      store.prefetch(ownHashes, ownCount);
    }
    count = 0;
    ownCount = 0;
    next = 0;
  }

  /** The hash of the key of the small request that is being delivered, from this offset. */
  long nextHash(int offset) {
    assert offsets[next] == offset : "a request was delivered that had not been shown";
    return keyHashes[next++];
  }
}
