package io.batonkv.client;

import io.batonkv.client.internal.TransactionRun;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What the function of {@link BatonClient#transact} reads and writes through. Reads see its own
 * writes, which nobody else sees before all of them take effect. It is for one thread, until the
 * function returns.
 *
 * <p>A transaction has at most 10,000 keys, and 16.5 MiB of keys and written values. A call that
 * would pass either throws an {@link InvalidRequestException}.
 */
public final class Transaction {
  private final Transactor transactor;
  private final TransactionRun run;
  private boolean ended;

  Transaction(Transactor transactor, TransactionRun run) {
    this.transactor = transactor;
    this.run = run;
  }

  /** Returns the value, or null if the key is absent. A second read gives the same. */
  public byte @Nullable [] get(byte[] key) {
    return multiGet(List.of(Calls.checkKey(key))).get(0);
  }

  /** The same for many keys, in one round trip. */
  public List<byte @Nullable []> multiGet(List<byte[]> keys) {
    List<TransactionRun.Access> accesses = new ArrayList<>(keys.size());
    keys.forEach(key -> accesses.add(access(key)));
    transactor.run(run.read(accesses, false));
    List<byte @Nullable []> values = new ArrayList<>(keys.size());
    for (TransactionRun.Access access : accesses) {
      byte[] value = access.value();
      values.add(value == null ? null : value.clone());
    }
    return values;
  }

  /**
   * The key's version before this transaction's writes, or 0 if it was absent. It counts as a read.
   */
  public long version(byte[] key) {
    TransactionRun.Access access = access(key);
    transactor.run(run.read(List.of(access), true));
    return access.version();
  }

  /** Sets the value, with no expiry. */
  public void put(byte[] key, byte[] value) {
    write(key, Calls.checkValue(value), Calls.NO_TTL);
  }

  /** Sets a value that expires {@code ttl} after the commit. */
  public void put(byte[] key, byte[] value, Duration ttl) {
    write(key, Calls.checkValue(value), Calls.ttlMs(ttl));
  }

  /** Removes the key, if it exists. */
  public void delete(byte[] key) {
    write(key, null, Calls.NO_TTL);
  }

  void end() {
    ended = true;
  }

  private void write(byte[] key, byte @Nullable [] value, long ttlMs) {
    try {
      run.write(access(key), value, ttlMs);
    } catch (IllegalArgumentException e) {
      throw new InvalidRequestException(String.valueOf(e.getMessage()));
    }
  }

  private TransactionRun.Access access(byte[] key) {
    if (ended) {
      throw new InvalidRequestException(
          "the transaction's function has returned; use a Transaction only within it");
    }
    try {
      return run.access(Calls.checkKey(key));
    } catch (IllegalArgumentException e) {
      throw new InvalidRequestException(String.valueOf(e.getMessage()));
    }
  }
}
