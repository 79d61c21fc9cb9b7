package io.batonkv.server.resp;

import io.batonkv.client.internal.TransactionRun;
import io.batonkv.protocol.wire.Limits;
import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;

/**
 * The keys as one attempt of a transaction sees them, with its own writes. A key that Baton cannot
 * hold is absent, and a write that Baton cannot hold is a {@link RespError}.
 */
final class TransactionKeys {
  /** The deadline of a key that does not expire. */
  static final long NEVER = Long.MAX_VALUE;

  /** The worker serves nobody else, and renews no lease, while a transaction's commands run. */
  private static final int MAX_WORK = 128 << 20;

  /** Time stands still during a transaction. */
  final long nowMs;

  private final TransactionRun run;

  /** Hears by how many bytes a value is about to grow. */
  private final IntConsumer beforeGrowth;

  private long work;

  TransactionKeys(TransactionRun run, long nowMs, IntConsumer beforeGrowth) {
    this.run = run;
    this.nowMs = nowMs;
    this.beforeGrowth = beforeGrowth;
  }

  static boolean isPossible(byte[] key) {
    return Limits.isEntry(key.length, 0);
  }

  static void checkKey(byte[] key) {
    if (!isPossible(key)) {
      throw new RespError(
          "ERR the key has "
              + key.length
              + " bytes, and Baton's have 1 to "
              + Limits.MAX_KEY_BYTES);
    }
  }

  /**
   * Comes before work that a command's own length does not bound. The unit is about what it takes
   * to copy a byte.
   *
   * @throws IllegalArgumentException to end a transaction that has done too much
   */
  void spend(int more) {
    work += more;
    if (work > MAX_WORK) {
      throw new IllegalArgumentException(
          "the commands of a transaction do at most as much work as copying "
              + MAX_WORK
              + " bytes in Baton; use several transactions");
    }
  }

  /** Null if the key is absent. The value must not be changed. */
  byte @Nullable [] get(byte[] key) {
    return isPossible(key) ? run.access(key).value() : null;
  }

  boolean has(byte[] key) {
    return get(key) != null;
  }

  /** Only for a key that the transaction has read, and has yet to write. */
  CommandClient.Watched look(byte[] key) {
    return new CommandClient.Watched(run.access(key).stamp(), deadlineMs(key));
  }

  /** Baton's expiry is the first millisecond in which a key is gone, and so is one later. */
  long deadlineMs(byte[] key) {
    long expiresAtMs = has(key) ? run.access(key).expiresAtMs() : 0;
    return expiresAtMs == 0 ? NEVER : expiresAtMs - 1;
  }

  void put(byte[] key, byte[] value, long deadlineMs) {
    checkKey(key);
    byte[] old = get(key);
    beforeGrowth.accept(Math.max(0, value.length - (old == null ? 0 : old.length)));
    run.writeUntil(run.access(key), value, deadlineMs == NEVER ? 0 : deadlineMs + 1);
  }

  /** Changes the value, and keeps the deadline. */
  void update(byte[] key, byte[] value) {
    put(key, value, deadlineMs(key));
  }

  /** As {@link #put}, with a deadline that the client gave. One that has come deletes the key. */
  void putUntil(byte[] key, byte[] value, long deadlineMs) {
    if (deadlineMs <= nowMs) {
      delete(key);
    } else if (deadlineMs - nowMs > Limits.MAX_TTL_MS) {
      throw new RespError("ERR invalid expire time: Baton's longest time to live is 100 years");
    } else {
      put(key, value, deadlineMs);
    }
  }

  /** Returns whether the key was there. */
  boolean delete(byte[] key) {
    boolean had = has(key);
    if (had) {
      run.write(run.access(key), null, 0);
    }
    return had;
  }
}
