package io.batonkv.loadgen.check;

/**
 * What a client asked.
 *
 * @param number the value to write, or the amount to add
 * @param version the one that a conditional write expects
 */
public record ObservedRequest(Kind kind, long number, long version) {
  public static final ObservedRequest GET = new ObservedRequest(Kind.GET, 0, 0);

  public enum Kind {
    GET,
    PUT,
    PUT_IF_ABSENT,
    COMPARE_AND_SET,
    DELETE,
    DELETE_VERSION,
    INCREMENT
  }

  boolean sets(long value) {
    return number == value
        && (kind == Kind.PUT || kind == Kind.PUT_IF_ABSENT || kind == Kind.COMPARE_AND_SET);
  }

  @Override
  public String toString() {
    return switch (kind) {
      case GET -> "get";
      case PUT -> "put " + number;
      case PUT_IF_ABSENT -> "put " + number + " if absent";
      case COMPARE_AND_SET -> "put " + number + " if version " + version;
      case DELETE -> "delete";
      case DELETE_VERSION -> "delete if version " + version;
      case INCREMENT -> "increment by " + number;
    };
  }
}
