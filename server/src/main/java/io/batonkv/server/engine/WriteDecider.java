package io.batonkv.server.engine;

import io.batonkv.protocol.wire.Item;
import io.batonkv.protocol.wire.Operation;
import io.batonkv.protocol.wire.Request;
import io.batonkv.protocol.wire.Status;
import io.batonkv.server.log.KeyChange;
import io.batonkv.server.table.Table;
import java.nio.ByteBuffer;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Works out what a request does to its key, as that will be once every write ahead of it is
 * applied. {@link #select} finds the key, {@link #decide} judges the request, and the methods after
 * that describe the outcome. It uses up versions, and changes nothing else.
 */
final class WriteDecider {
  private static final ByteBuffer EMPTY = ByteBuffer.allocate(0);

  private final WorkerState contents;
  private final Table table;
  private final UncommittedChanges uncommitted;
  private final LongSupplier clockMs;
  private final Decimal counter = new Decimal();

  /** The selected key, and then its new entry. */
  private final Item item = new Item();

  // The key's latest entry. It is in a write that is ahead, or else the table has selected it.
  private boolean present;
  private @Nullable Item ahead;
  private int valueLength;
  private long expiresAtMs;

  private KeyChange.Kind kind = KeyChange.Kind.PUT;
  private long number;

  WriteDecider(WorkerState contents, UncommittedChanges uncommitted, LongSupplier clockMs) {
    this.contents = contents;
    this.uncommitted = uncommitted;
    this.clockMs = clockMs;
    table = contents.table();
  }

  void select(ByteBuffer key, int offset, int length, long keyHash) {
    KeyChange latest = uncommitted.findLatest(item.key(key, offset, length), keyHash);
    KeyChange change = latest == null ? null : uncommitted.findLatestValue(item, keyHash);
    if (change == null) {
      ahead = null;
      present = table.find(keyHash, item);
      valueLength = present ? table.valueLength() : 0;
      expiresAtMs = present ? table.expiresAtMs() : 0;
    } else {
      ahead = change.item();
      present = !change.isDelete();
      valueLength = ahead.valueLength();
    }
    if (latest != null) {
      expiresAtMs = latest.item().expiresAtMs();
    }
    number = 0;
  }

  boolean hasExpired() {
    return expiresAtMs != 0 && expiresAtMs <= clockMs.getAsLong();
  }

  /** The request makes a change if, and only if, this returns {@link Status#OK}. */
  Status decide(Request request) {
    Operation operation = request.operation();
    long argument = request.argument();
    if (operation == Operation.INCREMENT) {
      return increment(argument, request.ttlMs(), request.isStrict());
    }
    if (operation != Operation.PUT && !present) {
      return Status.ABSENT;
    }
    if (argument != Request.ANY_VERSION && argument != version()) {
      return Status.CONFLICT;
    }
    return switch (operation) {
      case DELETE -> delete();
      case EXPIRE -> touch(request.ttlMs());
      default -> put(request);
    };
  }

  /** Decides to delete the selected key, which must be present. */
  Status delete() {
    assert present;
    kind = KeyChange.Kind.DELETE;
    item.value(EMPTY, 0, 0).stamp(contents.nextVersion(), 0);
    return Status.OK;
  }

  /** The number of the reply. */
  long number() {
    return number;
  }

  KeyChange.Kind kind() {
    return kind;
  }

  /** The key, and unless the change is a delete, its new entry. */
  Item item() {
    return item;
  }

  /** What the change adds to the {@link Capacity}. */
  long growth() {
    if (kind == KeyChange.Kind.TOUCH) {
      return 0;
    }
    return (kind == KeyChange.Kind.DELETE ? 0 : charge(item.valueLength()))
        - (present ? charge(valueLength) : 0);
  }

  private long charge(int valueBytes) {
    return Capacity.charge(item.keyLength(), valueBytes)
        + (table.keepsOrder() ? OrderedIndex.charge(1, item.keyLength()) : 0);
  }

  /** The selected key's, or {@link Request#NO_VERSION}. */
  long version() {
    if (!present) {
      return Request.NO_VERSION;
    }
    return ahead != null ? ahead.version() : table.version();
  }

  /** The selected key's, or zero for none. */
  long expiresAtMs() {
    return expiresAtMs;
  }

  /** When an entry that is given this time to live now expires, or zero for never. */
  static long expiryAfter(long ttlMs, LongSupplier clockMs) {
    return ttlMs == 0 ? 0 : clockMs.getAsLong() + 1 + ttlMs;
  }

  private Status touch(long ttlMs) {
    kind = KeyChange.Kind.TOUCH;
    number = version();
    item.value(EMPTY, 0, 0).stamp(number, expiryAfter(ttlMs, clockMs));
    return Status.OK;
  }

  private Status put(Request request) {
    kind = KeyChange.Kind.PUT;
    number = contents.nextVersion();
    item.value(request.buffer(), request.valueOffset(), request.valueLength())
        .stamp(number, expiryAfter(request.ttlMs(), clockMs));
    return Status.OK;
  }

  private Status increment(long delta, long ttlMs, boolean strict) {
    if (present && (!readCounter() || (strict && counter.hasLeadingZero(valueLength)))) {
      return Status.NOT_A_NUMBER;
    }
    try {
      number = Math.addExact(present ? counter.value() : 0, delta);
    } catch (ArithmeticException e) {
      return Status.OVERFLOW;
    }
    int start = counter.format(number);
    kind = KeyChange.Kind.PUT;
    item.value(counter.digits(), start, Decimal.MAX_BYTES - start)
        .stamp(contents.nextVersion(), present ? expiresAtMs : expiryAfter(ttlMs, clockMs));
    return Status.OK;
  }

  /** Returns false if the value is no number. */
  private boolean readCounter() {
    if (valueLength > Decimal.MAX_BYTES) {
      return false;
    }
    if (ahead != null) {
      counter.digits().put(0, ahead.valueBuffer(), ahead.valueOffset(), valueLength);
    } else {
      table.copyValue(counter.digits(), 0);
    }
    return counter.parse(valueLength);
  }
}
