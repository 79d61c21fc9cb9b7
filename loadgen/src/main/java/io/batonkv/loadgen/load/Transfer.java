package io.batonkv.loadgen.load;

import java.nio.ByteBuffer;
import java.util.List;
import java.util.function.LongUnaryOperator;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;

/**
 * A move of money between two accounts, which can be set up again. Any loaded key is an account,
 * and its balance is its value's {@linkplain VerifiableValues stamp}. Balances wrap around at 64
 * bits, so no transfer is ever refused and the total never changes.
 */
public final class Transfer {
  /** A shorter value has a stamp of less than 64 bits. */
  public static final int MIN_VALUE_BYTES = 2 * Long.BYTES;

  private static final int MAX_AMOUNT = 100;

  /** One side of a transfer. */
  public static final class Account {
    public final byte[] key = new byte[Keys.BYTES];

    /** What to write, once it has accepted what was read. */
    public final byte[] newValue;

    private final ByteBuffer keyBuffer = ByteBuffer.wrap(key);
    private final ByteBuffer valueBuffer;
    private long number;
    private long change;

    private Account(int valueBytes) {
      newValue = new byte[valueBytes];
      valueBuffer = ByteBuffer.wrap(newValue);
    }

    /** Returns false if the value is not one that a load with this size of value wrote. */
    public boolean accept(ByteBuffer read, int offset, int length) {
      if (length != newValue.length || !VerifiableValues.isIntact(number, read, offset, length)) {
        return false;
      }
      long balance = VerifiableValues.stampOf(read, offset, length);
      VerifiableValues.write(number, balance + change, valueBuffer, length);
      return true;
    }

    /** The same for a value that may be missing. */
    public boolean accept(byte @Nullable [] read) {
      return read != null && accept(ByteBuffer.wrap(read), 0, read.length);
    }

    /** Says why a value was refused. */
    public String complaint() {
      return Keys.name(number) + " is missing, or has a torn or foreign value";
    }

    private void set(long number, long change) {
      this.number = number;
      this.change = change;
      Keys.write(number, keyBuffer);
    }
  }

  public final Account from;
  public final Account to;
  public final List<Account> accounts;

  public Transfer(int valueBytes) {
    from = new Account(valueBytes);
    to = new Account(valueBytes);
    accounts = List.of(from, to);
  }

  /** Draws an amount, and two different accounts among at least two. */
  public Transfer choose(LongUnaryOperator chooser, long keys, RandomGenerator random) {
    long amount = 1L + random.nextInt(MAX_AMOUNT);
    from.set(chooser.applyAsLong(keys), -amount);
    do {
      to.set(chooser.applyAsLong(keys), amount);
    } while (to.number == from.number);
    return this;
  }
}
