package io.batonkv.loadgen.check;

import org.jspecify.annotations.Nullable;

/**
 * What a client asked.
 *
 * @param number the value to write, or the amount to add
 * @param version the one that a conditional write expects
 * @param ttl null if the entry is not to expire
 */
public record ObservedRequest(Kind kind, long number, long version, @Nullable TimeToLive ttl) {
  public static final ObservedRequest GET = new ObservedRequest(Kind.GET, 0, 0);

  /** The version of a call through the Redis port, where a touch may write the entry again. */
  static final long NO_VERSIONS = -1;

  public enum Kind {
    GET,
    PUT,
    PUT_IF_ABSENT,
    COMPARE_AND_SET,
    DELETE,
    DELETE_VERSION,
    INCREMENT,
    EXPIRE,
    PERSIST,
    GET_AND_EXPIRE;

    boolean putsValue() {
      return this == PUT || this == PUT_IF_ABSENT || this == COMPARE_AND_SET;
    }

    boolean setsExpiry() {
      return this == EXPIRE || this == GET_AND_EXPIRE;
    }

    boolean readsValue() {
      return this == GET || this == GET_AND_EXPIRE;
    }

    boolean needsVersion() {
      return this == COMPARE_AND_SET || this == DELETE_VERSION;
    }
  }

  public ObservedRequest(Kind kind, long number, long version) {
    this(kind, number, version, null);
  }

  /** The nearest call that a client which knows no versions can make. */
  ObservedRequest withoutVersions() {
    Kind plain =
        kind == Kind.COMPARE_AND_SET ? Kind.PUT : kind == Kind.DELETE_VERSION ? Kind.DELETE : kind;
    return new ObservedRequest(plain, number, NO_VERSIONS, ttl);
  }

  boolean knowsVersions() {
    return version != NO_VERSIONS;
  }

  boolean sets(long value) {
    return number == value && kind.putsValue();
  }

  @Override
  public String toString() {
    return describeCall() + (ttl == null ? "" : " for " + ttl.ns() / 1_000_000 + " ms");
  }

  private String describeCall() {
    return switch (kind) {
      case GET -> "get";
      case PUT -> "put " + number;
      case PUT_IF_ABSENT -> "put " + number + " if absent";
      case COMPARE_AND_SET -> "put " + number + " if version " + version;
      case DELETE -> "delete";
      case DELETE_VERSION -> "delete if version " + version;
      case INCREMENT -> "increment by " + number;
      case EXPIRE -> "expire";
      case PERSIST -> "persist";
      case GET_AND_EXPIRE -> "get and expire";
    };
  }
}
