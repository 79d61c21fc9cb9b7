package io.batonkv.client;

import io.batonkv.client.internal.RangeCursor;
import io.batonkv.client.internal.Session;
import io.batonkv.protocol.wire.RangeQuery;
import org.jspecify.annotations.Nullable;

/**
 * The keys that a range reads, its direction and its limit. Immutable.
 *
 * <pre>{@code
 * KeyRange latestTen = KeyRange.startingWith(prefix).reversed().limit(10);
 * }</pre>
 *
 * <p>Keys are in the order of their bytes, taken as unsigned. A bad argument is refused at once,
 * with an {@link InvalidRequestException}.
 */
public final class KeyRange {
  private final byte[] from;
  private final byte @Nullable [] to;
  private final boolean reverse;
  private final long limit;

  private KeyRange(byte[] from, byte @Nullable [] to, boolean reverse, long limit) {
    this.from = from;
    this.to = to;
    this.reverse = reverse;
    this.limit = limit;
  }

  /**
   * The keys that are at least {@code from} and below {@code to}. A null bound is open. There are
   * none unless {@code from} is the lower.
   */
  public static KeyRange of(byte @Nullable [] from, byte @Nullable [] to) {
    return new KeyRange(
        from == null ? new byte[0] : Calls.checkBound(from).clone(),
        to == null ? null : Calls.checkBound(to).clone(),
        false,
        Long.MAX_VALUE);
  }

  /** The keys that start with the prefix. */
  public static KeyRange startingWith(byte[] prefix) {
    byte[] end = RangeQuery.afterPrefix(Calls.checkPrefix(prefix));
    return of(prefix, end.length == 0 ? null : end);
  }

  /** The same keys in the other direction. The bounds keep their meaning. */
  public KeyRange reversed() {
    return new KeyRange(from, to, !reverse, limit);
  }

  /** At most so many entries, counted from the end at which the range is read. */
  public KeyRange limit(long entries) {
    if (entries < 0) {
      throw new InvalidRequestException("the limit is " + entries + "; it must not be negative");
    }
    return new KeyRange(from, to, reverse, entries);
  }

  RangeCursor open(Session session) {
    return new RangeCursor(session, from, to, reverse, limit);
  }
}
