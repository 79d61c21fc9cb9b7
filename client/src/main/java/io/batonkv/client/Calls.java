package io.batonkv.client;

import static java.util.Objects.requireNonNull;

import io.batonkv.client.internal.Call;
import io.batonkv.protocol.wire.Limits;
import io.batonkv.protocol.wire.Operation;
import io.batonkv.protocol.wire.RangeQuery;
import io.batonkv.protocol.wire.Request;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Locale;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/** Checks the API's arguments into calls, and reads results out of them, for both of its forms. */
final class Calls {
  static final long NO_TTL = 0;

  private Calls() {}

  static void get(Call call, byte[] key) {
    call.prepare(Operation.GET, 0, NO_TTL).key(checkKey(key));
  }

  static void put(Call call, byte[] key, byte[] value, long condition, long ttlMs) {
    call.prepare(Operation.PUT, condition, ttlMs)
        .key(checkKey(key))
        .value(ByteBuffer.wrap(checkValue(value)));
  }

  static void delete(Call call, byte[] key, long condition) {
    call.prepare(Operation.DELETE, condition, NO_TTL).key(checkKey(key));
  }

  static void increment(Call call, byte[] key, long delta, long ttlMs) {
    call.prepare(Operation.INCREMENT, delta, ttlMs).key(checkKey(key));
  }

  static void expire(Call call, byte[] key, long ttlMs) {
    call.prepare(Operation.EXPIRE, Request.ANY_VERSION, ttlMs).key(checkKey(key));
  }

  static void getAndExpire(Call call, byte[] key, long ttlMs) {
    call.getAndExpire(ttlMs).key(checkKey(key));
  }

  static byte @Nullable [] value(Call call) {
    return call.found() ? call.copyAnswer() : null;
  }

  static @Nullable Entry entry(Call call) {
    return call.found()
        ? new Entry(call.copyKey(), call.copyAnswer(), call.version(), call.expiresAtMs())
        : null;
  }

  static OptionalLong newVersion(Call call) {
    return call.found() ? OptionalLong.of(call.version()) : OptionalLong.empty();
  }

  /** Copies the value and returns its length, or -1 if there is none. */
  static int valueInto(Call call, ByteBuffer into) {
    if (!call.found()) {
      return -1;
    }
    int length = call.valueLength();
    if (length > into.remaining()) {
      throw new InvalidRequestException(
          "the value has " + length + " bytes, and the buffer has room for " + into.remaining());
    }
    into.put(into.position(), call.valueBuffer(), call.valueOffset(), length);
    into.position(into.position() + length);
    return length;
  }

  static void checkWritable(ByteBuffer into) {
    if (into.isReadOnly()) {
      throw new InvalidRequestException("the buffer is read-only");
    }
  }

  static byte[] checkKey(byte[] key) {
    return checkLength("key", key, 1, Limits.MAX_KEY_BYTES);
  }

  static byte[] checkValue(byte[] value) {
    return checkLength("value", value, 0, Limits.MAX_VALUE_BYTES);
  }

  static byte[] checkPrefix(byte[] prefix) {
    return checkLength("prefix", prefix, 0, Limits.MAX_KEY_BYTES);
  }

  static byte[] checkBound(byte[] bound) {
    return checkLength("bound", bound, 0, RangeQuery.MAX_BOUND_BYTES);
  }

  static long checkVersion(long version) {
    if (version <= 0) {
      throw new InvalidRequestException(version + " is not a version; versions are positive");
    }
    return version;
  }

  /** Rounds up, so that no entry expires early. */
  static long ttlMs(Duration ttl) {
    if (ttl.isNegative()
        || ttl.isZero()
        || ttl.compareTo(Duration.ofMillis(Limits.MAX_TTL_MS)) > 0) {
      throw new InvalidRequestException(
          "the time to live is " + ttl + "; it must be positive, and at most 100 years");
    }
    return ttl.plusNanos(999_999).toMillis();
  }

  private static byte[] checkLength(String what, byte[] bytes, int min, int max) {
    if (requireNonNull(bytes, what).length < min || bytes.length > max) {
      throw new InvalidRequestException(
          String.format(
              Locale.ROOT,
              "the %s has %d bytes; a %s has %d to %d",
              what,
              bytes.length,
              what,
              min,
              max));
    }
    return bytes;
  }
}
