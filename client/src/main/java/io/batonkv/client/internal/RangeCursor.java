package io.batonkv.client.internal;

import static java.util.Objects.requireNonNull;

import io.batonkv.protocol.wire.Operation;
import io.batonkv.protocol.wire.RangeQuery;
import io.batonkv.protocol.wire.ScanPage;
import io.batonkv.protocol.wire.ShardSet;
import io.batonkv.protocol.wire.Shards;
import java.net.ProtocolException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Comparator;
import java.util.List;
import java.util.Queue;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Merges the pages of a range. Keys are hashed, so every worker has some of any range. The cursor
 * goes in <i>rounds</i>, each of which asks several groups of shards at once for their next page.
 *
 * <p>Each page ends at a <i>stop</i>, the first key that it does not cover. The rows before the
 * earliest stop of all groups are complete, and are handed out. A page covers the shards that one
 * worker serves, and the others of its group go on by themselves, so the cursor needs no map.
 */
public final class RangeCursor {
  /** A caller without a limit may well leave early, so pages begin small and grow. */
  private static final int FIRST_ROWS = 32;

  private static final byte[] NO_KEY = {};

  /** An entry. Its expiry is 0 if it has none. */
  @SuppressWarnings("ArrayRecordComponent") // Never compared.
  public record Row(byte[] key, byte[] value, long version, long expiresAtMs) {}

  /** One reply. Its stop is null at the range's end, and empty if the page covers no key. */
  @SuppressWarnings("ArrayRecordComponent") // Never compared.
  public record Page(BitSet served, List<Row> rows, byte @Nullable [] stop) {
    /** From within the call's listener. */
    public static Page of(Call call) throws ProtocolException {
      int at = call.valueOffset();
      if (call.valueLength() < ShardSet.BYTES) {
        throw new ProtocolException("a range's page with no shards");
      }
      BitSet served = ShardSet.read(call.valueBuffer(), at);
      if (!served.get(call.shard)) {
        throw new ProtocolException("a range's page of other shards than were asked for");
      }
      List<Row> rows = new ArrayList<>();
      byte[] stop =
          ScanPage.read(
              call.valueBuffer(),
              at + ShardSet.BYTES,
              call.valueLength() - ShardSet.BYTES,
              (key, value, version, expiry) -> rows.add(new Row(key, value, version, expiry)));
      return new Page(served, rows, call.number() == ScanPage.END ? null : stop);
    }
  }

  private static final class Group {
    final BitSet shards;

    /** Those that are not yet handed out. */
    final Queue<Row> rows = new ArrayDeque<>();

    /** Empty before the first page, and null after the last. */
    byte @Nullable [] stop;

    /** The rows of its latest page, or -1 if it has had no answer. */
    int pageRows = -1;

    Group(BitSet shards, byte @Nullable [] stop) {
      this.shards = shards;
      this.stop = stop;
    }
  }

  private final ShardGroups known;
  private final byte[] from;
  private final byte[] to;
  private final boolean reverse;
  private final long limit;
  private final Comparator<byte[]> order;
  private final List<Group> groups = new ArrayList<>();
  private final List<Group> asked = new ArrayList<>();
  private long handedOut;

  /**
   * {@code to} is null if it is open, and the limit is {@link Long#MAX_VALUE} if there is none. Any
   * one thread at a time may use the cursor.
   */
  public RangeCursor(
      Session session, byte[] from, byte @Nullable [] to, boolean reverse, long limit) {
    known = session.shardGroups;
    this.from = from;
    this.to = to == null ? NO_KEY : to;
    this.reverse = reverse;
    this.limit = limit;
    order = reverse ? (a, b) -> Arrays.compareUnsigned(b, a) : Arrays::compareUnsigned;
    if (limit > 0 && (to == null || Arrays.compareUnsigned(from, to) < 0)) {
      known.all().forEach(shards -> groups.add(new Group(ShardGroups.copy(shards), NO_KEY)));
    }
  }

  public boolean isAtEnd() {
    return groups.isEmpty();
  }

  /** Sets up the calls of the next round. If one fails, the round may be prepared again. */
  public void prepare(Supplier<Call> calls) {
    asked.clear();
    // A worker may keep its page until its index is built, so first every worker hears of the
    // range.
    boolean allAnswered = groups.stream().allMatch(group -> group.pageRows >= 0);
    for (Group group : groups) {
      // Groups run dry at about the same time, so one that is half empty shares the round trip.
      boolean due = allAnswered ? group.rows.size() <= group.pageRows / 2 : group.pageRows < 0;
      if (due && group.stop != null) {
        asked.add(group);
        calls
            .get()
            .prepare(Operation.RANGE, 0, 0)
            .key(NO_KEY)
            .value(query(group, group.stop).encode());
      }
    }
  }

  /** Takes a page for each call of the round, in order. Returns the range's next rows, if any. */
  public List<Row> advance(List<Page> pages) throws ProtocolException {
    for (int i = 0; i < pages.size(); i++) {
      take(asked.get(i), pages.get(i));
    }
    byte[] horizon = null;
    for (Group group : groups) {
      if (group.stop != null && group.stop.length == 0) {
        return List.of();
      }
      if (group.stop != null && isBefore(group.stop, horizon)) {
        horizon = group.stop;
      }
    }
    List<Row> rows = new ArrayList<>();
    for (Group group : groups) {
      while (!group.rows.isEmpty() && isBefore(group.rows.element().key, horizon)) {
        rows.add(group.rows.remove());
      }
    }
    rows.sort(Comparator.comparing(Row::key, order));
    int count = (int) Math.min(rows.size(), limit - handedOut);
    handedOut += count;
    if (horizon == null || handedOut == limit) {
      groups.clear();
    }
    return rows.subList(0, count);
  }

  private RangeQuery query(Group group, byte[] stop) {
    long wanted = limit == Long.MAX_VALUE ? FIRST_ROWS + 4 * handedOut : limit - handedOut;
    // Three standard deviations above the group's share of the rows nearly always suffice.
    double share = (double) wanted * group.shards.cardinality() / Shards.COUNT;
    long rows = Math.min(wanted, (long) (share + 3 * Math.sqrt(share) + 2));
    return new RangeQuery(
        group.shards,
        stop.length == 0 || reverse ? from : stop,
        stop.length == 0 || !reverse ? to : RangeQuery.after(stop),
        reverse,
        (int) Math.min(rows, RangeQuery.MAX_ENTRIES));
  }

  private void take(Group group, Page page) throws ProtocolException {
    if (!continues(group, page)) {
      throw new ProtocolException("a range's page that is out of order");
    }
    known.learn(page.served);
    BitSet rest = ShardGroups.copy(group.shards);
    rest.andNot(page.served);
    if (!rest.isEmpty()) {
      groups.add(new Group(rest, group.stop));
      group.shards.and(page.served);
    }
    group.rows.addAll(page.rows);
    group.pageRows = page.rows.size();
    if (page.stop == null || page.stop.length > 0) {
      group.stop = page.stop;
    }
  }

  /**
   * A row beyond its group's stop would never be handed out, and the group never be asked again.
   */
  private boolean continues(Group group, Page page) {
    byte[] stop = page.stop;
    if (stop == null || stop.length == 0) {
      return stop == null || page.rows.isEmpty();
    }
    byte[] last = requireNonNull(group.stop);
    return (last.length == 0 || !isBefore(stop, last))
        && page.rows.stream().allMatch(row -> isBefore(row.key, stop));
  }

  private boolean isBefore(byte[] key, byte @Nullable [] horizon) {
    return horizon == null || order.compare(key, horizon) < 0;
  }
}
