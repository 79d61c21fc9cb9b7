package io.batonkv.server.simulation.cluster;

import io.batonkv.protocol.wire.Operation;

/**
 * One call on a key, and how it ended. A value is a long that no other write makes, so it also
 * stands for its version. A negative one is stored as long text, which is no number.
 *
 * @param expected the value that a condition names, or {@link #ANY}
 * @param operand what is put or added
 * @param done whether it found the key, or took effect
 * @param result what a get or an increment returned
 */
record Attempt(
    Operation operation,
    long expected,
    long operand,
    long startNs,
    long endNs,
    boolean done,
    long result) {
  static final long ABSENT = 0;
  static final long ANY = Long.MAX_VALUE;
  static final long IMPOSSIBLE = Long.MIN_VALUE;

  /** The end of a write whose outcome is unknown. */
  static final long NEVER = Long.MAX_VALUE;

  Attempt ended(long atNs, boolean done, long result) {
    return new Attempt(operation, expected, operand, startNs, atNs, done, result);
  }

  /** The key's value if this comes next, or {@link #IMPOSSIBLE} if its answer rules that out. */
  long after(long value) {
    boolean holds = expected == ANY || expected == value;
    boolean succeeds =
        switch (operation) {
          case PUT -> holds;
          case DELETE -> holds && value != ABSENT;
          case INCREMENT -> value >= 0;
          default -> value != ABSENT;
        };
    long next =
        !succeeds
            ? value
            : switch (operation) {
              case PUT -> operand;
              case DELETE -> ABSENT;
              case INCREMENT -> value + operand;
              default -> value;
            };
    boolean returnsValue =
        succeeds && (operation == Operation.GET || operation == Operation.INCREMENT);
    return endNs == NEVER || (succeeds == done && (!returnsValue || result == next))
        ? next
        : IMPOSSIBLE;
  }
}
