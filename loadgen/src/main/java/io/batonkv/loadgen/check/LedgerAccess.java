package io.batonkv.loadgen.check;

import io.batonkv.client.Entry;
import java.io.Serializable;
import org.jspecify.annotations.Nullable;

/**
 * A read, a write or a watched change of one key. A delete writes {@link LedgerValue#ABSENT}.
 *
 * @param version 0 if the client was told none
 */
record LedgerAccess(LedgerKey key, LedgerValue value, long version) implements Serializable {
  static LedgerAccess of(LedgerKey key, @Nullable Entry entry) {
    return entry == null
        ? new LedgerAccess(key, LedgerValue.ABSENT, 0)
        : new LedgerAccess(key, LedgerValue.parse(entry.value()), entry.version());
  }

  /** Equal for a put and all the reads of what it put. */
  LedgerAccess withoutVersion() {
    return new LedgerAccess(key, value, 0);
  }

  @Override
  public String toString() {
    return key.letter() + "=" + value;
  }
}
