package io.batonkv.protocol.wire;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.BitSet;

/**
 * What one page of a range asks for: up to {@code limit} entries of these shards, whose keys are at
 * least {@code from} and below {@code to}. An empty bound is open.
 *
 * <pre>
 *  0        32          34            35                37
 *  | shards | limit (2) | reverse (1) | length of from  | from ... | to ...
 * </pre>
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared.
public record RangeQuery(BitSet shards, byte[] from, byte[] to, boolean reverse, int limit) {
  /** The bound that comes just after a key is that key and a zero byte. */
  public static final int MAX_BOUND_BYTES = Limits.MAX_KEY_BYTES + 1;

  public static final int MAX_ENTRIES = 1024;

  private static final int LIMIT_AT = ShardSet.BYTES;
  private static final int REVERSE_AT = LIMIT_AT + 2;
  private static final int FROM_LENGTH_AT = REVERSE_AT + 1;
  private static final int FROM_AT = FROM_LENGTH_AT + 2;

  static final int MAX_BYTES = FROM_AT + 2 * MAX_BOUND_BYTES;

  private static final byte[] ABOVE_ALL_KEYS = new byte[MAX_BOUND_BYTES];

  static {
    Arrays.fill(ABOVE_ALL_KEYS, (byte) 0xFF);
  }

  /** The lowest bound that is above this key. */
  public static byte[] after(byte[] key) {
    return Arrays.copyOf(key, key.length + 1);
  }

  /** The lowest bound that is above all keys with this prefix. It is open if there is none. */
  public static byte[] afterPrefix(byte[] prefix) {
    int length = prefix.length;
    while (length > 0 && prefix[length - 1] == (byte) 0xFF) {
      length--;
    }
    byte[] bound = Arrays.copyOf(prefix, length);
    if (length > 0) {
      bound[length - 1]++;
    }
    return bound;
  }

  /** Reads one that {@link Request#wrap} has checked. */
  public static RangeQuery read(ByteBuffer in, int at, int length) {
    byte[] from = new byte[in.getShort(at + FROM_LENGTH_AT)];
    byte[] to = new byte[length - FROM_AT - from.length];
    in.get(at + FROM_AT, from).get(at + FROM_AT + from.length, to);
    return new RangeQuery(
        ShardSet.read(in, at), from, to, in.get(at + REVERSE_AT) != 0, in.getShort(at + LIMIT_AT));
  }

  public ByteBuffer encode() {
    ByteBuffer out = ByteBuffer.allocate(FROM_AT + from.length + to.length).order(LITTLE_ENDIAN);
    ShardSet.put(out, 0, shards);
    return out.putShort(LIMIT_AT, (short) limit)
        .put(REVERSE_AT, (byte) (reverse ? 1 : 0))
        .putShort(FROM_LENGTH_AT, (short) from.length)
        .put(FROM_AT, from)
        .put(FROM_AT + from.length, to);
  }

  /** Whether the key at the start of the array is within the bounds. */
  public boolean contains(byte[] key, int length) {
    return Arrays.compareUnsigned(key, 0, length, from, 0, from.length) >= 0
        && (to.length == 0 || Arrays.compareUnsigned(key, 0, length, to, 0, to.length) < 0);
  }

  /** The part that comes before one of its keys, in its direction. */
  public RangeQuery before(byte[] key) {
    return new RangeQuery(shards, reverse ? after(key) : from, reverse ? to : key, reverse, limit);
  }

  /** The bound at which the page begins, even if that is open. The caller must not change it. */
  public byte[] start() {
    if (!reverse) {
      return from;
    }
    return to.length == 0 ? ABOVE_ALL_KEYS : to;
  }

  static boolean isValid(ByteBuffer in, int at, int length) {
    if (length < FROM_AT) {
      return false;
    }
    int limit = in.getShort(at + LIMIT_AT);
    int fromBytes = in.getShort(at + FROM_LENGTH_AT);
    int toBytes = length - FROM_AT - fromBytes;
    return limit > 0
        && limit <= MAX_ENTRIES
        && Math.min(fromBytes, toBytes) >= 0
        && Math.max(fromBytes, toBytes) <= MAX_BOUND_BYTES;
  }
}
