package io.batonkv.server.serve;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.batonkv.transport.link.Rig;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * Checks the reads of one key that has one writer at a time. A read must see a write no older than
 * any that was acknowledged, or seen by another read, before it began.
 */
final class KeyHistory {
  private static final long NEVER = Long.MAX_VALUE;

  /** A delete has no value. An expiry lies between its two bounds. */
  private static final class Write {
    byte[] value;
    long expiresFromMs = NEVER;
    long expiredByMs = NEVER;
  }

  final byte[] key;
  private final List<Write> writes = new ArrayList<>(List.of(new Write()));

  /**
   * Twice the index of the oldest write that may be seen, plus one if it is known to have expired.
   */
  private int floor;

  KeyHistory(byte[] key) {
    this.key = key;
  }

  /** Returns a value that no other write of any key has. */
  synchronized byte[] beginPut(int length, long ttlMs, long nowMs) {
    Write write = new Write();
    write.value =
        Rig.randomBytes(Math.max(8, length), ((long) Arrays.hashCode(key) << 32) + writes.size());
    write.expiresFromMs = ttlMs == 0 ? NEVER : nowMs + ttlMs;
    writes.add(write);
    return write.value;
  }

  synchronized void beginDelete() {
    writes.add(new Write());
  }

  synchronized void acknowledge(long ttlMs, long nowMs) {
    writes.get(writes.size() - 1).expiredByMs = ttlMs == 0 ? NEVER : nowMs + ttlMs + 1;
    floor = Math.max(floor, 2 * (writes.size() - 1));
  }

  /** Returns what {@link #endRead} needs. */
  synchronized int beginRead(long nowMs) {
    return writes.get(floor / 2).expiredByMs < nowMs ? floor | 1 : floor;
  }

  synchronized void endRead(int floorAtStart, byte[] seen, long nowMs) {
    for (int state = floorAtStart; state < 2 * writes.size(); state++) {
      Write write = writes.get(state / 2);
      boolean expired = state % 2 == 1;
      if (expired
          ? seen == null && write.expiresFromMs <= nowMs
          : Arrays.equals(seen, write.value)) {
        floor = Math.max(floor, state);
        return;
      }
    }
    boolean known = writes.stream().anyMatch(write -> Arrays.equals(seen, write.value));
    throw new AssertionError(
        (known ? "stale" : "torn or foreign") + " read of " + new String(key, UTF_8));
  }
}
