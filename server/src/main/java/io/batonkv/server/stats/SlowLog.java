package io.batonkv.server.stats;

import io.batonkv.protocol.wire.Operation;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One worker's latest slow requests and pauses. With a slow disk every write comes here, so adding
 * takes no lock and no memory. Any thread may read. It is never given a value.
 */
public final class SlowLog {
  public static final int ENTRIES = 128;
  public static final int MAX_KEY_BYTES = 64;

  /** The slot that is being written is never read. */
  private static final int SLOTS = ENTRIES + 1;

  /**
   * One slow request, or a pass of the worker's loop that took as long.
   *
   * @param operation null for such a pause
   * @param logNs the part of the time that a write waited for this node's log
   * @param copiesNs the part that it then waited for other copies
   * @param key its first bytes
   */
  @SuppressWarnings("ArrayRecordComponent") // Only printed.
  public record SlowRequest(
      long endNs,
      @Nullable Operation operation,
      long timeNs,
      long logNs,
      long copiesNs,
      String client,
      byte[] key,
      int keyLength) {}

  private static final class Slot {
    final byte[] key = new byte[MAX_KEY_BYTES];
    @Nullable Operation operation;
    String client = "";
    long endNs;
    long timeNs;
    long logNs;
    long copiesNs;
    int keyLength;
  }

  private final Slot[] slots = new Slot[SLOTS];
  private volatile long added;
  private volatile long requests;
  private volatile long pauses;

  SlowLog() {
    Arrays.setAll(slots, i -> new Slot());
  }

  /** How many slow requests there have been. */
  public long requests() {
    return requests;
  }

  public long pauses() {
    return pauses;
  }

  /** Newest first. */
  public List<SlowRequest> read() {
    List<SlowRequest> entries = new ArrayList<>();
    long end = added;
    for (long i = end - 1; i >= Math.max(0, end - ENTRIES); i--) {
      Slot slot = slots[(int) (i % SLOTS)];
      SlowRequest entry =
          new SlowRequest(
              slot.endNs,
              slot.operation,
              slot.timeNs,
              slot.logNs,
              slot.copiesNs,
              slot.client,
              Arrays.copyOf(slot.key, Math.min(slot.keyLength, MAX_KEY_BYTES)),
              slot.keyLength);
      // Orders the copy before the check that the worker has not come round to the slot meanwhile.
      VarHandle.acquireFence();
      if (added - i > ENTRIES) {
        break;
      }
      entries.add(entry);
    }
    return entries;
  }

  @SuppressWarnings("NonAtomicVolatileUpdate") // There is one writer.
  void addRequest(RequestTimer request, long endNs, ByteBuffer key, int offset, int length) {
    Slot slot = next(endNs, endNs - request.arrivedNs);
    slot.operation = request.operation;
    slot.client = request.client;
    long loggedNs = request.loggedNs;
    slot.logNs = loggedNs == 0 ? 0 : Math.max(0, loggedNs - request.arrivedNs);
    slot.copiesNs = loggedNs == 0 ? 0 : endNs - loggedNs;
    slot.keyLength = length;
    key.get(offset, slot.key, 0, Math.min(length, MAX_KEY_BYTES));
    requests++;
    added++;
  }

  @SuppressWarnings("NonAtomicVolatileUpdate")
  void addPause(long endNs, long timeNs) {
    Slot slot = next(endNs, timeNs);
    slot.operation = null;
    slot.client = "";
    slot.logNs = 0;
    slot.copiesNs = 0;
    slot.keyLength = 0;
    pauses++;
    added++;
  }

  private Slot next(long endNs, long timeNs) {
    // Orders the count that tells readers to keep off this slot before the stores to it.
    VarHandle.storeStoreFence();
    Slot slot = slots[(int) (added % SLOTS)];
    slot.endNs = endNs;
    slot.timeNs = timeNs;
    return slot;
  }
}
