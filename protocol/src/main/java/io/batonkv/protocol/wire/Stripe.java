package io.batonkv.protocol.wire;

/**
 * A part of a large value, as the one number that takes the place of a request's time to live. A
 * stripe is whole units, unless it ends where the value does.
 *
 * <pre>
 *  0              2       4
 *  | first unit   | units | length of the whole value |
 * </pre>
 */
public final class Stripe {
  public static final int UNIT_BYTES = 4096;

  /** One transfer between NICs, and the most that the region holds of one entry. */
  public static final int DEFAULT_BYTES = 256 << 10;

  private Stripe() {}

  public static long of(int firstUnit, int units, int valueBytes) {
    return (long) valueBytes << 32 | (long) units << 16 | firstUnit;
  }

  public static int unitsIn(int bytes) {
    return (bytes + UNIT_BYTES - 1) / UNIT_BYTES;
  }

  public static int firstUnit(long stripe) {
    return (int) stripe & 0xFFFF;
  }

  public static int units(long stripe) {
    return (int) stripe >>> 16;
  }

  public static int valueBytes(long stripe) {
    return (int) (stripe >>> 32);
  }

  public static int offset(long stripe) {
    return firstUnit(stripe) * UNIT_BYTES;
  }

  public static int bytes(long stripe) {
    return Math.min(units(stripe) * UNIT_BYTES, valueBytes(stripe) - offset(stripe));
  }

  static boolean isValid(long stripe) {
    return valueBytes(stripe) > 0
        && valueBytes(stripe) <= Limits.MAX_VALUE_BYTES
        && units(stripe) > 0
        && firstUnit(stripe) + units(stripe) <= unitsIn(valueBytes(stripe));
  }
}
